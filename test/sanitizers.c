/* Linked into every program by `make sanitized`, as the product's helpers get no environment. */

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

/* The Policy and the Plan are never freed. A jail's signals are the command's own. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:log_path=/out/sanitizers/report:handle_segv=0:handle_sigbus=0:handle_sigfpe=0";
}

const char *__ubsan_default_options(void)
{
    return "log_path=/out/sanitizers/report:print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
