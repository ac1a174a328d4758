# batchproof validate --exec "Rscript examples/sampford.R" --law sampford --max-n 12
library(jsonlite)
library(sampling)

requests <- file("stdin", "r")
while (length(line <- readLines(requests, n = 1))) {
  request <- fromJSON(line)
  set.seed(request$seed)
  inclusion <- suppressWarnings(inclusionprobabilities(request$weights, request$k))
  certain <- which(inclusion > 1 - 1e-9)
  free <- which(inclusion > 1e-9 & inclusion <= 1 - 1e-9)
  for (draw in seq_len(request$count)) {
    drawn <- if (length(certain) < request$k) free[UPsampford(inclusion[free], 1e-12, 1e5) > 0]
    cat('{"batch": [', paste(c(certain, drawn) - 1, collapse = ","), "]}\n", sep = "")
  }
  flush(stdout())
}
