# Logic feature selection by the R package logicFS, for genotypes coded 0/1/2.
library(logicFS)

name <- "r_logicfs"
description <- "The R package logicFS."
families <- "binomial"

MAX_STORED_PRIMES <- 100

# Encode SNP j of `X` as the dominant indicator 2j - 1 and the recessive indicator 2j.
encode_genotypes <- function(X) {
  if (!all(X %in% 0:2)) {
    stop(errorCondition("logicFS needs genotypes coded 0, 1 and 2.", class = "not_applicable"))
  }
  indicators <- matrix(rbind(X >= 1, X == 2) + 0, nrow(X))
  colnames(indicators) <- paste0("X", seq_len(ncol(indicators)))
  indicators
}

# `start` and `end` are log10 temperatures. If both are 0, the package sets them and ignores `n_iter`.
# The package has no selection rule, so terms with at least `share` of the largest importance are selected.
fit <- function(X, y, n_bootstrap = 100, n_trees = 1, max_leaves = 8, n_iter = 50000, start = 2, end = -2, share = 0.25) {
  indicators <- encode_genotypes(X)
  control <- LogicReg::logreg.anneal.control(start = start, end = end, iter = n_iter)
  start_time <- proc.time()[["elapsed"]]
  ensemble <- logic.bagging(indicators, y, B = n_bootstrap, ntrees = n_trees, nleaves = max_leaves, anneal.control = control)
  seconds <- proc.time()[["elapsed"]] - start_time

  importance_order <- order(ensemble$vim$vim, decreasing = TRUE)
  primes <- ensemble$vim$primes[importance_order]
  importances <- unname(ensemble$vim$vim[importance_order])
  indicator_indices <- regmatches(primes, gregexpr("[0-9]+", primes))
  terms <- lapply(indicator_indices, function(indices) sort(unique(ceiling(as.numeric(indices) / 2))))
  is_first_occurrence <- !duplicated(terms)
  list(
    ranking = terms[is_first_occurrence], importances = importances[is_first_occurrence],
    selected = terms[is_first_occurrence & importances > 0 & importances >= share * importances[1]],
    tuning = paste("importance of at least", share, "of the largest"),
    details = list(
      seconds = seconds, oob_error = ensemble$oob.error, primes = as.list(head(primes, MAX_STORED_PRIMES)),
      importances = as.list(head(importances, MAX_STORED_PRIMES)),
      scores = lapply(ensemble$logreg.model, function(model) model$score)
    ),
    ensemble = ensemble
  )
}

predict <- function(model, X) predict(model$ensemble, encode_genotypes(X), type = "prob")
