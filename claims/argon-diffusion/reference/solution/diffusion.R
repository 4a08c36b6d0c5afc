# The self-diffusion coefficient by Einstein's relation, in cm²/s: one row for each stretch and window.
# Usage: Rscript diffusion.R FOLDER TIMESTEP OUTPUT START...
# TIMESTEP is in ps. Each START, in ps, opens a window that runs to the end of the stretch.

arguments <- commandArgs(trailingOnly = TRUE)
stopifnot(length(arguments) >= 4)
timestep <- as.numeric(arguments[2])
starts <- as.numeric(arguments[-(1:3)])
cm2_per_s <- 1e-4  # in one Å²/ps

fit_stretch <- function(file) {
  table <- read.table(file, col.names = c("step", "temperature", "msd"))
  table$time <- table$step * timestep
  slopes <- sapply(starts, \(start) coef(lm(msd ~ time, table[table$time >= start, ]))[["time"]])
  data.frame(stretch = basename(file), start = starts, diffusion = slopes / 6 * cm2_per_s)
}

fits <- do.call(rbind, lapply(Sys.glob(file.path(arguments[1], "msd_*.txt")), fit_stretch))
write.csv(fits, arguments[3], row.names = FALSE)
print(aggregate(diffusion ~ start, fits, mean))
