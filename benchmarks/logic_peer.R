# The R package LogicReg on dominant and recessive dummies.
library(LogicReg)

families <- "binomial"

fit <- function(X, y, chain = FALSE, n_trees = 1, max_leaves = 8, n_iter = 50000, start = 2, end = -2) {
  dummies <- matrix(rbind(X >= 1, X == 2) + 0, nrow(X))
  call_logreg <- function(...) logreg(y, dummies, ntrees = n_trees, nleaves = max_leaves, ...)
  if (!chain) {
    control <- logreg.anneal.control(start = start, end = end, iter = n_iter)
    annealed_fit <- call_logreg(type = if (n_trees == 1) 1 else 3, select = 1, anneal.control = control)
    return(list(selected = list(), ranking = list(), details = list(score = annealed_fit$model$score)))
  }
  control <- logreg.mc.control(nburn = 0.8 * n_iter, niter = 0.2 * n_iter, hyperpars = log(2), update = -1, output = -3)
  seconds <- system.time(visits <- call_logreg(type = 3, select = 7, mc.control = control))[["elapsed"]]
  frequencies <- visits$single / sum(visits$size[, 2])
  triples <- ceiling(which(visits$triple > 0, arr.ind = TRUE) / 2) # the SNPs that ever shared a tree
  triples <- unique(lapply(seq_len(nrow(triples)), function(i) sort(unique(triples[i, ]))))
  list(selected = list(), ranking = triples, details = list(seconds = seconds, frequencies = frequencies))
}
