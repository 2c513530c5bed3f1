# Prints the CPU seconds of each call. Arguments: a table, a formula, and the calls.
suppressMessages({library(mice); library(survival)})
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
model <- str2lang(sprintf("lm(%s)", arguments[2]))
analysed <- function(imp) eval(bquote(with(imp, .(model))))

# What the calls work on. Chains of the quickest method have the same shape as any others.
imp <- mice(data, m = 5, maxit = 10, method = "sample", printFlag = FALSE)
started <- mice(data, m = 5, maxit = 0)
first <- complete(imp)
long <- complete(imp, "long", include = TRUE)
codes <- as.data.frame(data.matrix(data))
whole <- replace(codes, is.na(codes), 0)
larger <- analysed(imp)
smaller <- with(imp, lm(v9 ~ v5))
saved <- tempfile()
saveRDS(imp, saved)
invisible(list(pool(larger), lavaan::sem("v9 ~ v5", first)))  # loads their packages

shifted <- function(delta, m, sweeps) {
  post <- replace(make.post(data), "v9", sprintf("imp[[j]][, i] <- imp[[j]][, i] + %g", delta))
  summary(pool(analysed(mice(data, m = m, maxit = sweeps, post = post, printFlag = FALSE))))
}

compared <- function(paths) {
  used <- data[c("v5", "v6", "v9")]
  fit <- function(table, ...) lavaan::sem(paths, table, meanstructure = TRUE, fixed.x = FALSE, ...)
  fits <- lapply(complete(mice(used, m = 5, maxit = 10, printFlag = FALSE), "all"), fit)
  pooled <- mitools::MIcombine(lapply(fits, lavaan::coef), lapply(fits, lavaan::vcov))
  list(fit(used), fit(used, missing = "ml"), pooled)
}

to_png <- function(drawing, width, height) {
  png(tempfile(), width, height)
  force(drawing)
  dev.off()
}

# The median of batches that outlast the clock's ticks. A slow call runs only once.
seconds <- function(job) {
  batch <- function(size) {
    sum(system.time(for (i in seq_len(size)) suppressWarnings(eval(job, globalenv())))[1:2]) / size
  }
  if ((once <- batch(1)) > 3) return(once)
  size <- ceiling(0.1 / max(batch(1), 0.001))
  median(replicate(3, batch(size)))
}
for (call in arguments[-(1:2)]) cat(seconds(str2lang(call)), "\n")
