/* The site's report as text, JSON and HTML. Every name and detail is a user's text, and is escaped here. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/json.h"
#include "html.h"
#include "site_report.h"

enum { FORMAT_VERSION = 1, DATE_SIZE = 10 };

static void flush(Buf *out)
{
    print_out(out);
    out->size = 0;
}

/* The name comes last, so that no name can pass for a figure or push one aside. */
static void add_row_text(const SiteTable *table, const TallyRow *row, Buf *out)
{
    AUTO_FREE char *name = escaped(row->name), *detail = escaped(row->detail), *last = site_time_text(row->last);
    for (FigureId figure = 0; figure < FIGURE_COUNT; figure++)
        if (table->figures[figure])
            buf_format(out, " %8" PRIu64, row->figures[figure]);
    buf_format(out, "  %.*s  ", DATE_SIZE, last);
    const int indent = (int)out->size;
    buf_format(out, "%s\n", name);
    if (*detail)
        buf_format(out, "%*s  %s\n", indent, "", detail);
}

static void print_table_text(const SiteReport *report, TableId id)
{
    const SiteTable *table = &site_tables[id];
    const Tally *tally = &report->summary->tables[id];
    AUTO_BUF Buf out = {0};
    buf_format(&out, "\n%s%s%s%s\n", report->has_colour ? "\033[1m" : "", table->title,
               report->has_colour ? "\033[0m" : "", tally->count ? "" : ": none");
    for (FigureId figure = 0; figure < FIGURE_COUNT && tally->count; figure++)
        if (table->figures[figure])
            buf_format(&out, " %8s", table->figures[figure]);
    if (tally->count)
        buf_format(&out, "  %-*s  %s\n", DATE_SIZE, "Last seen", table->subject);
    for (size_t i = 0; i < site_rows(report, id); i++) {
        flush(&out);
        add_row_text(table, &tally->rows[i], &out);
    }
    if (tally->count > report->top)
        buf_format(&out, "  and %zu more, which --top and --json show\n", tally->count - report->top);
    flush(&out);
}

void site_print_text(const SiteReport *report)
{
    AUTO_BUF Buf out = {0};
    buf_format(&out, "Site report: %s\n", report->period);
    FOR_EACH (total, &report->totals)
        buf_format(&out, " %8" PRIu64 "  %s\n", total->value, total->label);
    buf_text(&out, "\n");
    FOR_EACH (note, &report->notes)
        buf_format(&out, "%s\n", *note);
    flush(&out);
    for (TableId id = 0; id < TABLE_COUNT && report->summary->records; id++)
        print_table_text(report, id);
}

static void json_time(Buf *out, const char *key, uint64_t digits)
{
    AUTO_FREE char *text = digits ? site_time_text(digits) : NULL;
    json_text(out, key, text);
}

static void add_row_json(const SiteTable *table, const TallyRow *row, Buf *out)
{
    static const char *const names[FIGURE_COUNT] = {"runs", "job_runs", "count", "users"};
    json_open(out, NULL, '{');
    json_text(out, "name", row->name);
    if (*row->detail)
        json_text(out, "detail", row->detail);
    for (FigureId figure = 0; figure < FIGURE_COUNT; figure++)
        if (table->figures[figure])
            json_number(out, names[figure], (int64_t)row->figures[figure]);
    json_time(out, "last", row->last);
    json_close(out, '}');
}

static void add_input_json(const Summary *summary, Buf *out)
{
    json_open(out, "input", '{');
    json_number(out, "records", (int64_t)summary->records);
    json_number(out, "verified", (int64_t)summary->verified);
    json_number(out, "mismatched", (int64_t)summary->mismatched);
    json_number(out, "damaged", (int64_t)summary->lines[LINE_DAMAGED]);
    json_number(out, "other", (int64_t)summary->lines[LINE_OTHER]);
    json_number(out, "withheld", (int64_t)summary->lines[LINE_WITHHELD]);
    json_number(out, "rate_limits", (int64_t)summary->lines[LINE_DROPPED]);
    json_close(out, '}');
    json_open(out, "incomplete", '[');
    for (TableId id = 0; id < TABLE_COUNT; id++)
        if (summary->tables[id].has_forgotten)
            json_text(out, NULL, site_tables[id].name);
    json_close(out, ']');
}

void site_print_json(const SiteReport *report)
{
    const Summary *summary = report->summary;
    AUTO_BUF Buf out = {0};
    json_open(&out, NULL, '{');
    json_number(&out, "v", FORMAT_VERSION);
    json_time(&out, "first", summary->first);
    json_time(&out, "last", summary->last);
    json_open(&out, "totals", '{');
    FOR_EACH (total, &report->totals)
        json_number(&out, total->name, (int64_t)total->value);
    json_close(&out, '}');
    add_input_json(summary, &out);
    json_strings(&out, "notes", &report->notes);
    for (TableId id = 0; id < TABLE_COUNT; id++) {
        json_open(&out, site_tables[id].name, '[');
        for (size_t i = 0; i < site_rows(report, id); i++) {
            buf_text(&out, i ? "," : "");
            flush(&out);
            add_row_json(&site_tables[id], &summary->tables[id].rows[i], &out);
        }
        json_close(&out, ']');
    }
    buf_text(&out, "}\n");
    flush(&out);
}

/* What the table is sorted by. */
static uint64_t weight_of(const SiteTable *table, const TallyRow *row)
{
    return table->figures[FIGURE_RUNS] ? row->figures[FIGURE_RUNS] + row->figures[FIGURE_JOB_RUNS]
                                       : row->figures[FIGURE_TIMES];
}

static void add_row_html(const SiteTable *table, const TallyRow *row, uint64_t most, Buf *out)
{
    AUTO_FREE char *last = site_time_text(row->last);
    buf_text(out, "<tr>");
    html_cell(out, row->name);
    if (*row->detail) {
        buf_text(out, "<small>");
        html_text(out, row->detail);
        buf_text(out, "</small>");
    }
    buf_format(out, "<i style='width:%.1f%%'></i>", 100 * (double)weight_of(table, row) / (double)MAX(most, 1));
    for (FigureId figure = 0; figure < FIGURE_COUNT; figure++)
        if (table->figures[figure])
            buf_format(out, "<td>%" PRIu64, row->figures[figure]);
    buf_format(out, "<td>%.*s\n", DATE_SIZE, last);
}

static void print_table_html(const SiteReport *report, TableId id)
{
    const SiteTable *table = &site_tables[id];
    const Tally *tally = &report->summary->tables[id];
    AUTO_BUF Buf out = {0};
    buf_format(&out, "<h2 id=%s>%s</h2>\n", table->name, table->title);
    if (!tally->count) {
        buf_text(&out, "<p>None.</p>\n");
        flush(&out);
        return;
    }
    buf_format(&out, "<table class=%s>\n<tr><th>%s", table->figures[FIGURE_RUNS] ? "use" : "refused", table->subject);
    for (FigureId figure = 0; figure < FIGURE_COUNT; figure++)
        if (table->figures[figure])
            buf_format(&out, "<th>%s", table->figures[figure]);
    buf_text(&out, "<th>Last seen\n");
    for (size_t i = 0; i < site_rows(report, id); i++) {
        flush(&out);
        add_row_html(table, &tally->rows[i], weight_of(table, tally->rows), &out);
    }
    buf_text(&out, "</table>\n");
    if (tally->count > report->top)
        buf_format(&out, "<p class=more>And %zu more, which --top and --json show.</p>\n", tally->count - report->top);
    flush(&out);
}

void site_print_html(const SiteReport *report)
{
    AUTO_BUF Buf out = {0};
    html_begin(&out, "agent-sandbox site report", "site-report.css");
    buf_format(&out, "<p>%s</p>\n<div class=totals>\n", report->period);
    FOR_EACH (total, &report->totals)
        buf_format(&out, "<div><b>%" PRIu64 "</b> %s</div>\n", total->value, total->label);
    buf_text(&out, "</div>\n<ul class=notes>\n");
    FOR_EACH (note, &report->notes) {
        buf_text(&out, "<li>");
        html_text(&out, *note);
    }
    buf_text(&out, "</ul>\n");
    flush(&out);
    for (TableId id = 0; id < TABLE_COUNT && report->summary->records; id++)
        print_table_html(report, id);
}
