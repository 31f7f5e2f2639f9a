# The all-pairs lasso of the R package glmnet, on the explicit matrix of all products.
library(glmnet)

name <- "r_glmnet"
description <- "The R package glmnet on all main effects and pairs."
families <- c("gaussian", "binomial", "poisson", "cox")

# Multiply the columns `first` and `second` of `X`. The index ncol(X) + 1 selects a column of ones.
multiply_columns <- function(X, first, second) {
  X <- cbind(X, 1)
  X[, first, drop = FALSE] * X[, second, drop = FALSE]
}

# glmnet rejects times <= 0, such as logarithms. The partial likelihood depends only on their order, so
# ranks replace them. Ranks are scaled to (0, 1], where glmnet's tiny offset for censored times is not lost.
rank_survival_times <- function(y) {
  survival::Surv(rank(y[, "time"], ties.method = "min") / nrow(y), y[, "status"])
}

# With nfolds = 0, there is no cross-validation and the last lambda is selected.
fit <- function(X, y, family, lambdas = NULL, nlambda = 100, nfolds = 10, center = TRUE, thresh = 1e-7) {
  start_time <- proc.time()[["elapsed"]]
  if (family == "cox") y <- rank_survival_times(y)
  means <- if (center) colMeans(X) else numeric(ncol(X))
  # A product with a constant column would duplicate a main effect.
  columns <- unname(which(apply(X, 2, function(column) any(column != column[1]))))
  p <- length(columns)
  if (p < 2) stop(errorCondition("glmnet needs at least 2 nonconstant columns.", class = "not_applicable"))
  ones_index <- ncol(X) + 1
  first <- c(columns, rep(columns, p - seq_len(p)))
  second <- c(rep(ones_index, p), columns[sequence(p - seq_len(p), from = seq_len(p) + 1)])
  Z <- multiply_columns(sweep(X, 2, means), first, second)
  if (nfolds > 0) {
    cv_fit <- cv.glmnet(Z, y, family = family, lambda = lambdas, nlambda = nlambda, thresh = thresh, nfolds = nfolds)
    path_fit <- cv_fit$glmnet.fit
    selected_index <- match(cv_fit$lambda.min, path_fit$lambda)
  } else {
    path_fit <- glmnet(Z, y, family = family, lambda = lambdas, nlambda = nlambda, thresh = thresh)
    selected_index <- length(path_fit$lambda)
  }
  seconds <- proc.time()[["elapsed"]] - start_time

  # Each coefficient has the column of Z in `i`, the step in `j` and the value in `x`.
  coefficients <- Matrix::summary(path_fit$beta)
  coefficients <- coefficients[coefficients$x != 0, ]
  steps <- lapply(seq_along(path_fit$lambda), function(index) coefficients[coefficients$j == index, ])
  get_terms <- function(indices) lapply(indices, function(k) setdiff(c(first[k], second[k]), ones_index))
  compute_scales <- function(indices) vapply(indices, function(k) sqrt(mean((Z[, k] - mean(Z[, k]))^2)), 0)
  selected_step <- steps[[selected_index]]
  list(
    path = lapply(steps, function(step) list(terms = get_terms(step$i), effects = step$x * compute_scales(step$i))),
    selected = get_terms(selected_step$i), effects = selected_step$x,
    tuning = if (nfolds > 0) paste0(nfolds, "-fold CV") else "last lambda",
    details = list(seconds = seconds, lambdas = path_fit$lambda, dev_ratio = path_fit$dev.ratio),
    family = family, means = means, first = first[selected_step$i], second = second[selected_step$i],
    intercept = if (family == "cox") 0 else path_fit$a0[[selected_index]]
  )
}

predict <- function(model, X) {
  eta <- model$intercept + multiply_columns(sweep(X, 2, model$means), model$first, model$second) %*% model$effects
  switch(model$family, binomial = plogis(eta), poisson = exp(eta), eta)
}
