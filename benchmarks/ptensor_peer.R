# One fit by the authors' function, called as their example calls it. PTENSOR_FILE names their file.
library(glmnet)
library(survival)
authors_environment <- new.env()
sys.source(Sys.getenv("PTENSOR_FILE"), envir = authors_environment)

fit <- function(X, y, rank = 5, penalty = 0.4) {
  scaled_X <- scale(X)
  W <- cbind(1, scaled_X)
  start <- array(runif(ncol(W) * rank * 2, -1, 1), dim = c(ncol(W), rank, 2))
  seconds <- system.time(peer_fit <- authors_environment$PTensor(W, y, "ols", 0.01, rank, penalty, start))[["elapsed"]]
  effects <- peer_fit$tensor_estimation
  effects[lower.tri(effects)] <- 0
  list(
    ranking = list(), selected = list(), details = list(seconds = seconds),
    effects_matrix = effects, means = attr(scaled_X, "scaled:center"), sds = attr(scaled_X, "scaled:scale")
  )
}

predict <- function(model, X) {
  W <- cbind(1, scale(X, model$means, model$sds))
  rowSums((W %*% model$effects_matrix) * W)
}
