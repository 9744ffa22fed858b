/* The parts of a self-contained HTML page, with no scripts or external resources. */
#pragma once

#include "base/text.h"

/* `style` names a shipped file with further styles, or is NULL. */
void html_begin(Buf *out, const char *title, const char *style);
/* Escapes any bytes, for an element's text or a quoted attribute. */
void html_text(Buf *out, const char *text);
void html_cell(Buf *out, const char *text);
