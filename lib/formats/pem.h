#pragma once

/* The certificates in a PEM text, without anything else that it holds. The caller frees. */
char *certificates_in(const char *text);
