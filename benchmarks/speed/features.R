# Prints the CPU seconds of a call on five imputations `imp` of `data`. Arguments: file, call.
suppressMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
imp <- mice(data, m = 5, maxit = 10, method = "sample", printFlag = FALSE)
job <- str2lang(arguments[2])
invisible(eval(job))
cat(system.time(for (i in 1:5) eval(job))[["user.self"]] / 5)
