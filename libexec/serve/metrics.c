/* Counters for Prometheus. Labels come only from the service's own lists, so their number is bounded. */
#include <pthread.h>
#include <string.h>

#include "serve.h"

static const struct {
    const char *name, *type, *help;
} families[] = {
    {"executions_total", "counter", "Executions by language and outcome."},
    {"execution_errors_total", "counter", "Error answers by code."},
    {"security_events_total", "counter", "Security events by type."},
    {"active_executions", "gauge", "Executions that are running."},
    {"api_requests_in_flight", "gauge", "Requests that are being served."},
    {"execution_duration_seconds", "histogram", "How long executions took."},
    {"code_size_bytes", "histogram", "The size of the code."},
    {"output_size_bytes", "histogram", "The size of standard output."},
};

static const double seconds[] = {0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 0};
static const double bytes[] = {100, 1000, 10000, 100000, 1000000, 0};

static json_t *series; /* each whole name, with labels, to its value; in the order of first use */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void metric_add(const char *name, const char *labels, double amount)
{
    AUTO_FREE char *key = *labels ? format("%s{%s}", name, labels) : xstrdup(name);
    pthread_mutex_lock(&lock);
    series = series ? series : json_object();
    json_object_set_new(series, key, json_real(json_real_value(json_object_get(series, key)) + amount));
    pthread_mutex_unlock(&lock);
}

static void observe(const char *name, const char *labels, const double *bounds, double value)
{
    AUTO_FREE char *bucket = format("%s_bucket", name);
    AUTO_FREE char *sum = format("%s_sum", name);
    AUTO_FREE char *count = format("%s_count", name);
    pthread_mutex_lock(&lock);
    do {
        AUTO_FREE char *bound = *bounds > 0 ? format("%.10g", *bounds) : xstrdup("+Inf");
        AUTO_FREE char *all = format("%s%sle=\"%s\"", labels, *labels ? "," : "", bound);
        metric_add(bucket, all, *bounds <= 0 || value <= *bounds);
    } while (*bounds++ > 0);
    metric_add(sum, labels, value);
    metric_add(count, labels, 1);
    pthread_mutex_unlock(&lock);
}

void metrics_note(const json_t *record, size_t code_size)
{
    const json_t *events = json_object_get(record, "security_events");
    const char *status = text_at(record, "status");
    AUTO_FREE char *language = format("language=\"%s\"", text_at(record, "language"));
    AUTO_FREE char *outcome = format("%s,status=\"%s\"", language, status);
    metric_add("executions_total", outcome, 1);
    for (size_t i = 0; i < json_array_size(events); i++) {
        AUTO_FREE char *type = format("type=\"%s\"", text_at(json_array_get(events, i), "type"));
        metric_add("security_events_total", type, 1);
    }
    if (equal(status, "security") || equal(status, "validation"))
        return;
    observe("execution_duration_seconds", language, seconds,
            json_number_value(json_object_get(record, "duration_ms")) / 1000);
    observe("code_size_bytes", "", bytes, (double)code_size);
    observe("output_size_bytes", "", bytes, (double)strlen(text_at(record, "output")));
}

char *metrics_text(void)
{
    Buf out = {0};
    const char *key;
    json_t *value;
    pthread_mutex_lock(&lock);
    metric_add("active_executions", "", 0);
    for (size_t i = 0; i < COUNT(families); i++) {
        const char *name = families[i].name;
        buf_format(&out, "# HELP sandbox_%s %s\n# TYPE sandbox_%s %s\n", name, families[i].help, name,
                   families[i].type);
        json_object_foreach (series, key, value)
            if (starts_with(key, name))
                buf_format(&out, "sandbox_%s %.15g\n", key, json_real_value(value));
    }
    pthread_mutex_unlock(&lock);
    return buf_take(&out);
}
