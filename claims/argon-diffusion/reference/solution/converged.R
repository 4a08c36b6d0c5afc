# Fails unless the stretches, and the fitting windows, agree on the diffusion coefficient.
# Usage: Rscript converged.R FITS TOLERANCE
# TOLERANCE is relative. It bounds the standard error over stretches, and the spread between windows.

arguments <- commandArgs(trailingOnly = TRUE)
stopifnot(length(arguments) == 2)
fits <- read.csv(arguments[1])
tolerance <- as.numeric(arguments[2])

means <- tapply(fits$diffusion, fits$start, mean)
error <- max(tapply(fits$diffusion, fits$start, \(d) sd(d) / sqrt(length(d))) / means)
spread <- diff(range(means)) / mean(means)
cat(sprintf("standard error %.2f%%, spread between windows %.2f%%\n", 100 * error, 100 * spread))
stopifnot(
  "One window cannot show that the motion is diffusive." = length(means) > 1,
  "The stretches disagree." = error <= tolerance,
  "The slope depends on the window." = spread <= tolerance
)
