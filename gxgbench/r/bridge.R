# The R end of session.py, which uses only base R. For each line on standard input, it evaluates request.R
# in the exchange directory, writes reply.json there, and prints the end marker.
local({
  command_arguments <- commandArgs(trailingOnly = TRUE)
  exchange_directory <- command_arguments[1]
  end_marker <- command_arguments[2]
  initial_directory <- getwd()
  plugin_functions <- new.env()
  models <- new.env()
  file_accesses <- list()
  sourced_files <- character()

  # Serialization

  format_json <- function(value) {
    if (is.null(value)) return("null")
    if (is.list(value)) {
      items <- vapply(value, format_json, "")
      if (!length(value) || is.null(names(value))) return(paste0("[", paste(items, collapse = ","), "]"))
      keys <- vapply(names(value), format_json, "")
      return(paste0("{", paste(keys, items, sep = ":", collapse = ","), "}"))
    }
    items <- if (is.numeric(value)) {
      sub("^NA$", "NaN", sub("Inf", "Infinity", sprintf("%.17g", value)))
    } else if (is.logical(value)) {
      ifelse(is.na(value), "null", tolower(value))
    } else {
      paste0('"', gsub('(["\\\\])', "\\\\\\1", enc2utf8(as.character(value))), '"', recycle0 = TRUE)
    }
    if (length(value) == 1) items else paste0("[", paste(items, collapse = ","), "]")
  }

  # format_json() writes a list as an array even if it has one element.
  convert_vector <- function(values) as.list(unname(values))

  convert_terms <- function(terms) {
    if (is.matrix(terms)) terms <- asplit(terms, 1)
    unname(lapply(terms, convert_vector))
  }

  convert_path <- function(path) {
    unname(lapply(path, function(step) {
      list(terms = convert_terms(step[["terms"]]), effects = convert_vector(step[["effects"]]))
    }))
  }

  read_matrix <- function(name, row_count, column_count) {
    values <- readBin(file.path(exchange_directory, name), "double", row_count * column_count)
    matrix(values, row_count, column_count)
  }

  read_predictors <- function(row_count, column_count) {
    X <- read_matrix("X", row_count, column_count)
    colnames(X) <- paste0("V", seq_len(column_count))
    X
  }

  # File tracking

  is_single_string <- function(value) is.character(value) && length(value) == 1 && !is.na(value)

  make_absolute <- function(path) {
    path <- path.expand(path)
    if (grepl("^([A-Za-z]:)?[/\\\\]", path)) path else file.path(getwd(), path)
  }

  # Record that `path` was opened with `mode`. The files of R and its packages count by their versions.
  record_file_access <- function(path, mode) {
    if (!is_single_string(path)) return()
    path <- sub("^file://", "", path)
    if (path %in% c("", "stdin", "clipboard") || grepl("://", path, fixed = TRUE)) return()
    absolute_path <- make_absolute(path)
    ignored_directories <- c(exchange_directory, tempdir(), R.home(), R.home("share"), .libPaths())
    if (any(startsWith(absolute_path, paste0(ignored_directories, "/")))) return()
    path <- if (identical(getwd(), initial_directory)) path.expand(path) else absolute_path
    is_write <- grepl("^[wa]", mode)
    file_accesses[[paste(is_write, path)]] <<- list(path = path, is_write = is_write)
  }

  record_sourced_file <- function(path) {
    if (is_single_string(path)) sourced_files <<- c(sourced_files, make_absolute(path))
  }

  add_tracer <- function(function_name, tracer) {
    invisible(suppressMessages(trace(function_name, tracer, print = FALSE, where = baseenv())))
  }

  # R's readers, such as read.table(), readRDS(), scan() and load(), all open one of these connections.
  for (function_name in c("file", "gzfile", "bzfile", "xzfile")) {
    add_tracer(function_name, bquote(.(record_file_access)(description, open)))
  }
  add_tracer("dyn.load", bquote(.(record_file_access)(x, "r")))
  for (function_name in c("source", "sys.source")) {
    add_tracer(function_name, bquote(if (!missing(file)) .(record_sourced_file)(file)))
  }

  # Static analysis

  # Return the literal first arguments of the calls to `function_names` anywhere in the parsed `code`.
  find_call_arguments <- function(code, function_names) {
    if (!is.call(code) && !is.expression(code) && !is.pairlist(code)) return(character())
    is_match <- is.call(code) && length(code) > 1 && is.name(code[[1]]) &&
      as.character(code[[1]]) %in% function_names && (is.character(code[[2]]) || is.name(code[[2]]))
    nested_arguments <- lapply(as.list(code), find_call_arguments, function_names)
    c(if (is_match) as.character(code[[2]]), unlist(nested_arguments, use.names = FALSE))
  }

  # Parse the files `paths` and all that they name in source(), even inside functions that have not run.
  parse_source_files <- function(paths) {
    code_by_path <- list()
    plugin_directory <- dirname(paths[1])
    while (length(paths)) {
      path <- normalizePath(paths[1], mustWork = FALSE)
      paths <- paths[-1]
      if (path %in% names(code_by_path) || !utils::file_test("-f", path)) next
      code_by_path[[path]] <- parse(path, keep.source = FALSE, encoding = "UTF-8")
      arguments <- find_call_arguments(code_by_path[[path]], "source")
      paths <- c(paths, file.path(dirname(path), arguments), file.path(plugin_directory, arguments))
    }
    code_by_path
  }

  # Return `code` as text without comments or layout, and with exact numbers.
  format_code <- function(code) {
    paste(deparse(code, control = c("keepInteger", "keepNA", "showAttributes", "hexNumeric")), collapse = "\n")
  }

  # Requests

  # Move the function `name` out of the global environment, so that plugin code reaches R's generic predict().
  move_plugin_function <- function(name) {
    if (exists(name, globalenv(), mode = "function", inherits = FALSE)) {
      plugin_functions[[name]] <- get(name, globalenv())
      rm(list = name, envir = globalenv())
    }
  }

  # Source the file `path`, load the packages that it names, and return its metadata.
  load_plugin <- function(path) {
    source(path, chdir = TRUE, encoding = "UTF-8")
    move_plugin_function("fit")
    move_plugin_function("predict")
    if (is.null(plugin_functions$fit)) stop("the file defines no function `fit`", call. = FALSE)
    get_setting <- function(name, default = NULL) get0(name, globalenv(), inherits = FALSE, ifnotfound = default)
    families <- get_setting("families", "gaussian")
    if ("cox" %in% families) loadNamespace("survival")

    code_by_path <- parse_source_files(c(path, sourced_files))
    loader_names <- c("library", "require", "requireNamespace", "loadNamespace", "::", ":::")
    for (package in unique(unlist(lapply(code_by_path, find_call_arguments, loader_names)))) {
      requireNamespace(package, quietly = TRUE)
    }
    packages <- Filter(
      function(package) !identical(utils::packageDescription(package)$Priority, "base"), loadedNamespaces()
    )
    versions <- lapply(packages, function(package) unname(getNamespaceVersion(package)))
    names(versions) <- paste("R package", packages, recycle0 = TRUE)

    parameters <- as.list(formals(plugin_functions$fit))[-(1:2)]
    parameters <- parameters[names(parameters) != "..."]
    list(
      name = get_setting("name"),
      description = get_setting("description"),
      families = as.list(families),
      has_predict = !is.null(plugin_functions$predict),
      parameters = as.list(names(parameters)),
      defaults = unname(lapply(parameters, function(default) if (is.atomic(default)) default)),
      source_files = as.list(names(code_by_path)),
      parsed_code = unname(lapply(code_by_path, format_code)),
      versions = c(list(R = as.character(getRversion())), versions),
      version_files = as.list(file.path(find.package(c("base", packages)), "DESCRIPTION"))
    )
  }

  # Call the plugin's fit(), store its value under `model_id`, and return the documented elements.
  fit_model <- function(model_id, row_count, column_count, family, seed, parameters, released_ids) {
    rm(list = intersect(released_ids, ls(models)), envir = models)
    X <- read_predictors(row_count, column_count)
    y <- read_matrix("y", row_count, if (family == "cox") 2 else 1)
    y <- if (family == "cox") survival::Surv(y[, 1], y[, 2]) else y[, 1]
    set.seed(seed)
    # Calling by name keeps the function's body and the data out of R's error messages.
    fit <- plugin_functions$fit
    model <- do.call("fit", c(list(quote(X), quote(y)), parameters))
    if (!is.list(model)) stop("fit() must return a list", call. = FALSE)
    models[[model_id]] <- model
    converters <- list(
      selected = convert_terms, ranking = convert_terms, path = convert_path, effects = convert_vector,
      importances = convert_vector, converged = identity, tuning = identity, details = identity
    )
    element_names <- intersect(names(converters), names(model))
    Map(function(converter, value) converter(value), converters[element_names], model[element_names])
  }

  predict_outcomes <- function(model_id, row_count, column_count) {
    if (is.null(models[[model_id]])) stop("the fitted model is not in this R process; fit again", call. = FALSE)
    predictions <- plugin_functions$predict(models[[model_id]], read_predictors(row_count, column_count))
    writeBin(as.double(predictions), file.path(exchange_directory, "predictions"))
    NULL
  }

  format_error <- function(error) {
    call <- conditionCall(error)
    location <- if (!is.null(call)) paste(" in", deparse(call, nlines = 1))
    paste0("Error", location, ": ", conditionMessage(error))
  }

  # Evaluate request.R, and return the reply as JSON.
  handle_request <- function() {
    on.exit(file_accesses <<- list())
    format_reply <- function(fields) format_json(c(fields, list(file_accesses = unname(file_accesses))))
    tryCatch(
      format_reply(list(value = eval(parse(file.path(exchange_directory, "request.R"), encoding = "UTF-8")))),
      not_applicable = function(condition) format_reply(list(skip_reason = conditionMessage(condition))),
      error = function(error) format_reply(list(error = format_error(error)))
    )
  }

  standard_input <- file("stdin", "r")
  while (length(readLines(standard_input, 1))) {
    reply <- handle_request()
    writeLines(reply, file.path(exchange_directory, "reply.json"), useBytes = TRUE)
    while (sink.number()) sink()
    cat("\n", end_marker, "\n", sep = "")
    flush(stdout())
  }
})
