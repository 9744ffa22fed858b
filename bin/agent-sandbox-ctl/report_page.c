/* The report as a self-contained HTML page, with no scripts or external resources. */
#include <sys/param.h>

#include "html.h"
#include "report.h"

enum { EVENTS_SHOWN = 2000 };

static void add_section(const Report *report, SectionId id, Buf *out)
{
    if (id != ABOUT)
        buf_format(out, "<h2>%s</h2>%s", section_titles[id], report->sections[id].count ? "" : "<p>Nothing.</p>");
    buf_format(out, "<table class=%s>\n", section_titles[id]);
    FOR_EACH (row, &report->sections[id]) {
        AUTO_FREE char *figures = row_figures(row);
        buf_text(out, "<tr>");
        if (row->is_detail)
            html_cell(out, "");
        html_cell(out, row->subject);
        if (id != ABOUT && !row->is_detail)
            html_cell(out, figures);
        html_cell(out, row->remark);
        buf_text(out, "\n");
    }
    buf_text(out, "</table>\n");
}

static void add_lane(const Report *report, SectionId id, Buf *out)
{
    buf_format(out, "<div class='lane %s'><span>%s</span><div>", section_titles[id], section_titles[id]);
    for (size_t i = 0, shown = 0; i < json_array_size(report->records) && shown < EVENTS_SHOWN; i++) {
        const json_t *record = json_array_get(report->records, i);
        if (section_of(record) != id)
            continue;
        AUTO_FREE char *text = record_text(record);
        const double place =
            (double)(record_time(record) - report->began) / (double)MAX(report->ended - report->began, 1);
        buf_format(out, "<i style='left:%.2f%%' title='", 100 * MIN(MAX(place, 0), 1));
        html_text(out, text);
        buf_text(out, "'></i>");
        shown++;
    }
    buf_text(out, "</div></div>\n");
}

static void add_events(const Report *report, Buf *out)
{
    const size_t count = json_array_size(report->records);
    buf_format(out, "<details><summary>%s %zu events</summary><table>\n", count > EVENTS_SHOWN ? "The first" : "All",
               MIN(count, EVENTS_SHOWN));
    for (size_t i = 0; i < MIN(count, EVENTS_SHOWN); i++) {
        const json_t *record = json_array_get(report->records, i);
        AUTO_FREE char *text = record_text(record);
        buf_format(out, "<tr><td>%.3f s", (double)(record_time(record) - report->began) / 1000);
        html_cell(out, field(record, "event"));
        html_cell(out, text);
        buf_text(out, "\n");
    }
    buf_text(out, "</table></details>\n");
}

void report_as_html(const Report *report, Buf *out)
{
    AUTO_FREE char *title = report_title(report);
    html_begin(out, title, NULL);
    add_section(report, ABOUT, out);
    if (section_is_shown(report, JOBS))
        add_section(report, JOBS, out);
    buf_text(out, "<h2>Timeline</h2>\n");
    for (SectionId id = REFUSED; id < SECTION_COUNT; id++)
        if (id != DELETED && id != COMMITTED && id != MISSED && section_is_shown(report, id))
            add_lane(report, id, out);
    buf_format(out, "<p class=axis><span>0 s</span><span>%.1f s</span></p>\n",
               (double)(report->ended - report->began) / 1000);
    add_events(report, out);
    for (SectionId id = REFUSED; id < SECTION_COUNT; id++)
        if (section_is_shown(report, id))
            add_section(report, id, out);
}
