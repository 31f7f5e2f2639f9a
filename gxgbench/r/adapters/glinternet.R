# The overlapped group lasso of the R package glinternet.
library(glinternet)

name <- "r_glinternet"
description <- "The R package glinternet."
families <- c("gaussian", "binomial")

# Convert the `coefficients` of one lambda to terms and effects. A term's effect is its largest coefficient.
# The package indexes categorical and continuous columns separately; `columns_by_kind` maps them to X.
convert_coefficients <- function(coefficients, columns_by_kind, scales) {
  terms <- list()
  effects <- numeric()
  add_term <- function(term, values) {
    terms[[length(terms) + 1]] <<- sort(term)
    effects[length(effects) + 1] <<- values[which.max(abs(values))] * prod(scales[term])
  }
  for (kind in c("cat", "cont")) {
    indices <- coefficients$mainEffects[[kind]]
    for (i in seq_along(indices)) {
      add_term(columns_by_kind[[kind]][indices[i]], coefficients$mainEffectsCoef[[kind]][[i]])
    }
  }
  for (kinds in list(c("cat", "cat"), c("cont", "cont"), c("cat", "cont"))) {
    kind <- paste(kinds, collapse = "")
    indices <- coefficients$interactions[[kind]]
    for (i in seq_len(NROW(indices))) {
      term <- c(columns_by_kind[[kinds[1]]][indices[i, 1]], columns_by_kind[[kinds[2]]][indices[i, 2]])
      add_term(term, coefficients$interactionsCoef[[kind]][[i]])
    }
  }
  list(terms = terms, effects = effects)
}

# Recode each factor of `X` as 0, 1, ... by its `training_levels`. Any other level becomes NA.
encode_factors <- function(X, training_levels) {
  for (j in which(lengths(training_levels) > 0)) X[, j] <- match(X[, j], training_levels[[j]]) - 1
  X
}

# With nfolds = 0, there is no cross-validation and the last lambda is selected.
fit <- function(X, y, family, factors, lambdas = NULL, nlambda = 50, nfolds = 10, tol = 1e-5) {
  # A product with a constant column would duplicate a main effect.
  columns <- unname(which(apply(X, 2, function(column) any(column != column[1]))))
  if (length(columns) < 2) {
    stop(errorCondition("glinternet needs at least 2 nonconstant columns.", class = "not_applicable"))
  }
  training_levels <- lapply(columns, function(j) if (j %in% factors) sort(unique(X[, j])))
  level_counts <- pmax(lengths(training_levels), 1)
  Z <- encode_factors(X[, columns], training_levels)
  start_time <- proc.time()[["elapsed"]]
  if (nfolds > 0) {
    cv_fit <- glinternet.cv(
      Z, y, level_counts, nFolds = nfolds, lambda = lambdas, nLambda = nlambda, family = family, tol = tol
    )
    path_fit <- cv_fit$glinternetFit
    selected_index <- which.min(abs(path_fit$lambda - cv_fit$lambdaHat))
  } else {
    path_fit <- glinternet(Z, y, level_counts, lambda = lambdas, nLambda = nlambda, family = family, tol = tol)
    selected_index <- length(path_fit$lambda)
  }
  seconds <- proc.time()[["elapsed"]] - start_time

  columns_by_kind <- list(cat = columns[level_counts > 1], cont = columns[level_counts == 1])
  scales <- replace(apply(X, 2, sd), factors, 1)
  path <- lapply(coef(path_fit), convert_coefficients, columns_by_kind, scales)
  list(
    path = path, selected = path[[selected_index]]$terms,
    tuning = if (nfolds > 0) paste0(nfolds, "-fold CV") else "last lambda",
    details = list(seconds = seconds, lambdas = path_fit$lambda, objective = path_fit$objValue),
    path_fit = path_fit, selected_index = selected_index, family = family,
    columns = columns, training_levels = training_levels
  )
}

# Return the linear predictor for the encoded matrix `Z`. An NA gets the mean over the factor's levels.
# The package itself would read beyond its coefficients for a level that it has not seen.
predict_link <- function(model, Z) {
  if (!anyNA(Z)) {
    # For a single row, the package returns a vector.
    return(matrix(predict(model$path_fit, Z, type = "link"), nrow(Z))[, model$selected_index])
  }
  j <- which(colSums(is.na(Z)) > 0)[1]
  repeat_counts <- ifelse(is.na(Z[, j]), length(model$training_levels[[j]]), 1)
  row_indices <- rep(seq_len(nrow(Z)), repeat_counts)
  Z <- Z[row_indices, , drop = FALSE]
  Z[, j] <- ifelse(is.na(Z[, j]), sequence(repeat_counts) - 1, Z[, j])
  as.vector(tapply(predict_link(model, Z), row_indices, mean))
}

predict <- function(model, X) {
  Z <- encode_factors(X[, model$columns, drop = FALSE], model$training_levels)
  # Columns outside the selected model have no effect, so their levels need no averaging.
  Z[, !model$columns %in% unlist(model$selected)] <- 0
  eta <- predict_link(model, Z)
  if (model$family == "binomial") plogis(eta) else eta
}
