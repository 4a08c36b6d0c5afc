# The running coordination number, at the outer edge of each bin of g(r).
# Usage: Rscript neighbours.R TABLE DENSITY MOLAR_MASS OUTPUT
# DENSITY is in g/cm³, and MOLAR_MASS in g/mol.

arguments <- commandArgs(trailingOnly = TRUE)
stopifnot(length(arguments) == 4)
atoms_per_a3 <- as.numeric(arguments[2]) / as.numeric(arguments[3]) * 6.02214076e23 * 1e-24

# Three lines of comment, and one that gives the step and the number of bins.
bins <- read.table(arguments[1], skip = 4, col.names = c("row", "centre", "g"))
edges <- bins$centre + diff(bins$centre)[1] / 2
shells <- 4 / 3 * pi * diff(c(0, edges)^3)
running <- data.frame(radius = edges, neighbours = cumsum(atoms_per_a3 * bins$g * shells))
write.csv(running, arguments[4], row.names = FALSE)
