"""Logic regression, logicFS and Monte Carlo logic regression, and the Boolean trees that they share."""
