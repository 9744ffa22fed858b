#include "html.h"

#include "base/system.h"

void html_text(Buf *out, const char *text)
{
    AUTO_FREE char *safe = escaped(text);
    for (const char *letter = safe; *letter; letter++) {
        if (*letter == '<' || *letter == '>' || *letter == '&' || *letter == '"' || *letter == '\'')
            buf_format(out, "&#%d;", *letter);
        else
            buf_add(out, letter, 1);
    }
}

void html_cell(Buf *out, const char *text)
{
    buf_text(out, "<td>");
    html_text(out, text);
}

void html_begin(Buf *out, const char *title, const char *style)
{
    AUTO_FREE char *head = shipped_text("report-head.html"), *more = style ? shipped_text(style) : NULL;
    buf_text(out, head);
    if (more)
        buf_format(out, "<style>\n%s</style>\n", more);
    buf_text(out, "<title>");
    html_text(out, title);
    buf_text(out, "</title>\n<h1>");
    html_text(out, title);
    buf_text(out, "</h1>\n");
}
