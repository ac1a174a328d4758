# Draws by the cube method. The first column of x is the inclusion, and all columns are balanced.
job <- jsonlite::fromJSON(file("stdin"))
set.seed(0)
draw <- function() sampling::samplecube(job$x, job$x[, 1], comment = FALSE, method = 2)
seconds <- system.time(masks <- t(replicate(job$draws, draw())))[["elapsed"]]
cat(jsonlite::toJSON(list(masks = masks, seconds = seconds), auto_unbox = TRUE))
