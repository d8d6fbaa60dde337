# Restarted FISTA in base R:  dwgref verify --command "Rscript solver.R"
folder <- commandArgs(trailingOnly = TRUE)[1]
numbers <- function(name) scan(file.path(folder, paste0(name, ".csv")), sep = ",", quiet = TRUE)

weights <- numbers("weights")
n <- round(sqrt(length(weights)))
W <- matrix(weights, n, n)  # R fills by column, so this is [source, target], as B is
Y <- matrix(numbers("future"), ncol = n, byrow = TRUE)
Z <- matrix(numbers("past"), nrow = nrow(Y), byrow = TRUE)
lambda <- numbers("lambda")
a <- numbers("l2_ratio")
source_of <- rep_len(seq_len(n), ncol(Z))  # for each row of B
gram <- crossprod(Z) / nrow(Z)
cross <- crossprod(Z, Y) / nrow(Z)

# Each source has a step that suits its units, so mixed units do not slow it.
units <- sqrt(rowMeans(matrix(diag(gram), n)))[source_of]
units[units == 0] <- 1
curvature <- eigen(gram / outer(units, units), symmetric = TRUE, only.values = TRUE)$values[1]
step <- 1 / (max(curvature, 1) * units^2)  # it is below 1 only if Z is zero
allowed <- is.finite(W)
level <- step[seq_len(n)] * lambda * ifelse(allowed, W, 0)
small <- 1e-10 * sqrt(mean(Y^2))  # a step that changes the fit by less is the last

B <- ahead <- 0 * cross
streak <- 0
for (iteration in 1:20000) {
  V <- ahead - step * (gram %*% ahead - cross)
  norms <- sqrt(rowsum(V^2, source_of))
  kept <- ifelse(allowed & norms > level * (1 - a), 1 - level * (1 - a) / norms, 0)
  previous <- B
  B <- V * (kept / (1 + 2 * level * a))[source_of, , drop = FALSE]
  if (max(abs(B - ahead) * units) <= small) break
  uphill <- sum((ahead - B) / step * (B - previous)) > 0
  streak <- if (uphill) 0 else streak + 1
  ahead <- B + streak / (streak + 3) * (B - previous)
}
digits <- matrix(sprintf("%.17g", B), ncol = n)  # write.table would keep only 15
writeLines(apply(digits, 1, paste, collapse = ","), file.path(folder, "coefs.csv"))
