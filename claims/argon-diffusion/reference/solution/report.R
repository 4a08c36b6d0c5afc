# Writes the answers from the longest window, and from the running coordination number.
# Usage: Rscript report.R FITS RUNNING RADIUS OUTPUT

arguments <- commandArgs(trailingOnly = TRUE)
stopifnot(length(arguments) == 4)
fits <- read.csv(arguments[1])
running <- read.csv(arguments[2])

text <- sprintf(
  '{"diffusion_coefficient": %.5g, "neighbours": %.5g}',
  mean(fits$diffusion[fits$start == min(fits$start)]),
  approx(running$radius, running$neighbours, as.numeric(arguments[3]))$y
)
writeLines(text, arguments[4])
writeLines(text)
