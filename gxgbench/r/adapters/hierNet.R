# The hierarchical lasso of the R package hierNet.
library(hierNet)

name <- "r_hiernet"
description <- "The R package hierNet."
families <- c("gaussian", "binomial")

# Fit the path to the nonconstant columns of `X`, since the package divides each column by its SD.
fit_path <- function(X, y, family, ...) {
  columns <- unname(which(apply(X, 2, function(column) any(column != column[1]))))
  if (length(columns) < 2) {
    stop(errorCondition("hierNet needs at least 2 nonconstant columns.", class = "not_applicable"))
  }
  path_fit <- if (family == "binomial") {
    hierNet.logistic.path(X[, columns], y, ...)
  } else {
    hierNet.path(X[, columns], y, ...)
  }
  list(path_fit = path_fit, columns = columns, family = family)
}

# Return the expected outcomes for `X`, with one column for each lambda.
predict_path <- function(model, X) {
  predictions <- predict(model$path_fit, X[, model$columns, drop = FALSE])
  matrix(if (model$family == "binomial") predictions$prob else predictions, nrow(X))
}

# Return the cross-validated squared error or error rate of each lambda. This replaces hierNet.cv(), which
# fails if a column, such as a rare allele, is constant in the training rows of a fold.
compute_cv_errors <- function(X, y, family, nfolds, ...) {
  folds <- split(sample(nrow(X)), rep_len(seq_len(nfolds), nrow(X)))
  fold_errors <- lapply(folds, function(rows) {
    predictions <- predict_path(fit_path(X[-rows, ], y[-rows], family, ...), X[rows, , drop = FALSE])
    colMeans(if (family == "binomial") (predictions > 0.5) != y[rows] else (predictions - y[rows])^2)
  })
  rowMeans(do.call(cbind, fold_errors))
}

# Convert the coefficients of step `index` of `model` to terms and effects.
convert_step <- function(index, model) {
  path_fit <- model$path_fit
  main_effects <- path_fit$bp[, index] - path_fit$bn[, index]
  interactions <- (path_fit$th[, , index] + t(path_fit$th[, , index])) / 2
  pairs <- which(interactions != 0 & upper.tri(interactions, diag = TRUE), arr.ind = TRUE)
  list(
    terms = c(
      as.list(model$columns[main_effects != 0]),
      lapply(seq_len(nrow(pairs)), function(i) model$columns[pairs[i, ]])
    ),
    effects = c(main_effects[main_effects != 0], interactions[pairs])
  )
}

# With nfolds = 0, there is no cross-validation and the last lambda is selected.
fit <- function(X, y, family, lambdas = NULL, nlambda = 20, nfolds = 10, strong = FALSE, squares = TRUE, tol = 1e-5) {
  start_time <- proc.time()[["elapsed"]]
  model <- fit_path(X, y, family, lamlist = lambdas, nlam = nlambda, strong = strong, diagonal = squares, tol = tol)
  lambdas <- model$path_fit$lamlist
  selected_index <- length(lambdas)
  if (nfolds > 0) {
    selected_index <- which.min(
      compute_cv_errors(X, y, family, nfolds, lamlist = lambdas, strong = strong, diagonal = squares, tol = tol)
    )
  }
  seconds <- proc.time()[["elapsed"]] - start_time

  path <- lapply(seq_along(lambdas), convert_step, model)
  c(model, list(
    path = path, selected = path[[selected_index]]$terms,
    tuning = if (nfolds > 0) paste0(nfolds, "-fold CV") else "last lambda",
    details = list(seconds = seconds, lambdas = lambdas, objective = model$path_fit$obj),
    selected_index = selected_index
  ))
}

predict <- function(model, X) predict_path(model, X)[, model$selected_index]
