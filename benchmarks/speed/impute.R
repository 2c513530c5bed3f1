# Prints R mice's CPU seconds per chain and sweep of a ten-sweep run, and its peak megabytes.
# Arguments: file, m, sweeps, a call of impute(data, ...), and the names of the ordered columns.
suppressMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
for (name in arguments[-(1:4)]) data[[name]] <- as.ordered(data[[name]])
m <- as.integer(arguments[2])
sweeps <- as.integer(arguments[3])
for (method in list(NULL, "cart", "rf")) {
  invisible(mice(nhanes2, m = 1, maxit = 1, method = method, printFlag = FALSE))
}
seconds <- function(maxit) {
  impute <- function(data, ...) mice(data, m = m, maxit = maxit, printFlag = FALSE, ...)
  sum(system.time(suppressWarnings(eval(str2lang(arguments[4]))))[1:2])
}
invisible(gc(reset = TRUE))
times <- seconds(sweeps)
while (sum(times) < 4) times <- c(times, seconds(sweeps))
# A short run is scaled to ten sweeps with its set-up counted once, as it is in a real run.
set_up <- if (sweeps < 10) seconds(0) else 0
cat(((median(times) - set_up) / sweeps + set_up / 10) / m, gc()["Vcells", 6])
