/* The HTTP parser that the gate and the key broker share. */
#include "http/request.h"
#include "tap.h"

#define POST "POST /a HTTP/1.1\r\n"

static const struct {
    const char *name, *text;
} malformed[] = {
    {"two equal lengths", POST "Content-Length: 1\r\nContent-Length: 1\r\n\r\n"},
    {"two different lengths", POST "Content-Length: 1\r\ncontent-length: 2\r\n\r\n"},
    {"a list of lengths", POST "Content-Length: 1, 1\r\n\r\n"},
    {"a signed length", POST "Content-Length: +1\r\n\r\n"},
    {"an empty length", POST "Content-Length:\r\n\r\n"},
    {"a length that overflows", POST "Content-Length: 18446744073709551617\r\n\r\n"},
    {"a length, then chunks", POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"},
    {"chunks, then a length", POST "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n"},
    {"chunks twice", POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n"},
    {"another coding", POST "Transfer-Encoding: gzip, chunked\r\n\r\n"},
    {"chunks in HTTP/1.0", "POST /a HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"},
    {"two hosts", POST "Host: a.test\r\nHost: b.test\r\n\r\n"},
    {"a space before the colon", POST "Content-Length : 1\r\n\r\n"},
    {"a folded header", POST "A: b\r\n c: d\r\n\r\n"},
    {"a header without a name", POST ": b\r\n\r\n"},
    {"a bare CR in a header", POST "A: b\rC: d\r\n\r\n"},
    {"a control byte in the target", "GET /\x01 HTTP/1.1\r\n\r\n"},
    {"two spaces after the method", "GET  /a HTTP/1.1\r\n\r\n"},
    {"a relative target", "GET a HTTP/1.1\r\n\r\n"},
    {"no version", "GET /a\r\n\r\n"},
    {"an unknown version", "GET /a HTTP/1.2\r\n\r\n"},
    {"a version in lower case", "GET /a http/1.1\r\n\r\n"},
};

/* The summary is the method, the target, the path, the authority, the Host header and the framing. */
static const struct {
    const char *text, *summary;
} well_formed[] = {
    {"GET /a?b HTTP/1.1\r\nHost: a.test\r\n\r\n", "GET /a?b /a?b :0 a.test none"},
    {"\r\nGET / HTTP/1.0\nhost:a.test:81 \n\n", "GET / / :0 a.test none"},
    {"OPTIONS * HTTP/1.1\r\n\r\n", "OPTIONS * * :0  none"},
    {"GET http://a.test/b HTTP/1.1\r\nHost: b.test\r\n\r\n", "GET http://a.test/b /b a.test:80 b.test none"},
    {"GET https://a.test:8443/ HTTP/1.1\r\n\r\n", "GET https://a.test:8443/ / a.test:8443  none"},
    {"CONNECT a.test:22 HTTP/1.1\r\n\r\n", "CONNECT a.test:22 a.test:22 a.test:22  none"},
    {POST "Content-Length: 0\r\n\r\n", "POST /a /a :0  0"},
    {POST "content-length:\t12 \r\n\r\n", "POST /a /a :0  12"},
    {POST "Transfer-Encoding: Chunked\r\n\r\n", "POST /a /a :0  chunked"},
};

static const struct {
    const char *name, *text;
    Parse result;
    uint64_t size;
} chunk_lines[] = {
    {"a size", "1aF\r\n", PARSE_DONE, 0x1af},
    {"a size with an extension", "5 ;a=b\r\n", PARSE_DONE, 5},
    {"an unfinished size", "5\r", PARSE_MORE, 0},
    {"a size with a bare LF", "5\n", PARSE_BAD, 0},
    {"a bare CR in an extension", "5;a\rb\r\n", PARSE_BAD, 0},
    {"a size with a prefix", "0x5\r\n", PARSE_BAD, 0},
    {"a negative size", "-5\r\n", PARSE_BAD, 0},
    {"a size that overflows", "10000000000000005\r\n", PARSE_BAD, 0},
    {"no size", "\r\n", PARSE_BAD, 0},
};

static const struct {
    const char *name, *text;
    HttpLook look;
} first_bytes[] = {
    {"a request line", "GET / HTTP/1.1\r\n", HTTP_YES},
    {"a line that only a lenient server takes", " get\t/  http/1.1\n", HTTP_YES},
    {"half a method", "GE", HTTP_TOO_EARLY},
    {"a method and half a path", "GET /a", HTTP_LIKELY},
    {"HTTP/2's preface", "PRI * HTTP/2.0\r\n", HTTP_NO},
    {"ssh's greeting", "SSH-2.0-x\r\n", HTTP_NO},
};

static char *summary_of(const HttpRequest *request)
{
    AUTO_FREE char *length = format("%llu", (unsigned long long)request->body_size);
    const char *framing = request->chunked ? "chunked" : length;
    return format("%.*s %.*s %.*s %s:%u %s %s", (int)request->method.size, request->method.text,
                  (int)request->target.size, request->target.text, (int)request->path.size, request->path.text,
                  request->authority.name, request->authority.port, request->host.name,
                  request->has_body ? framing : "none");
}

static bool every_prefix_is_incomplete(const char *text)
{
    HttpRequest request;
    for (size_t size = 0; size < strlen(text); size++)
        if (http_parse_request(text, size, &request) != PARSE_MORE)
            return false;
    return true;
}

static void check_well_formed(const char *head, const char *expected)
{
    AUTO_FREE char *text = format("%sbody", head);
    HttpRequest request;
    if (!CHECK_ROW(expected, http_parse_request(text, strlen(text), &request) == PARSE_DONE))
        return;
    AUTO_FREE char *summary = summary_of(&request);
    CHECK_TEXT(summary, expected);
    CHECK(request.size == strlen(head) && every_prefix_is_incomplete(head));
}

static void check_headers(void)
{
    static const char text[] = "GET http://a.test?q HTTP/1.1\r\nProxy-Authorization: theirs\r\nA:  b\n\r\n";
    const Target server = target_named("a.test", HTTP_PORT);
    HttpRequest request;
    AUTO_BUF Buf direct = {0};
    AUTO_BUF Buf proxied = {0};
    CHECK(http_parse_request(text, strlen(text), &request) == PARSE_DONE);
    AUTO_STRINGS Strings lines = http_header_lines(&request);
    AUTO_FREE char *joined = strings_join(&lines, "|");
    CHECK_TEXT(joined, "Proxy-Authorization: theirs|A:  b");
    CHECK_TEXT(http_header_value("Name: \tvalue", "name"), "value");
    CHECK_TEXT(http_header_value("Names: value", "Name"), NULL);
    http_rewrite(&request, NULL, "ours", &direct);
    CHECK_TEXT(direct.data, "GET /?q HTTP/1.1\r\nA:  b\r\n\r\n");
    http_rewrite(&request, &server, "ours", &proxied);
    CHECK_TEXT(proxied.data, "GET http://a.test/?q HTTP/1.1\r\nProxy-Authorization: Basic ours\r\nA:  b\r\n\r\n");
}

int main(void)
{
    HttpRequest request;
    for (size_t i = 0; i < COUNT(malformed); i++)
        CHECK_ROW(malformed[i].name,
                  http_parse_request(malformed[i].text, strlen(malformed[i].text), &request) == PARSE_BAD);
    for (size_t i = 0; i < COUNT(well_formed); i++)
        check_well_formed(well_formed[i].text, well_formed[i].summary);
    for (size_t i = 0; i < COUNT(chunk_lines); i++) {
        size_t used;
        uint64_t size = 0;
        const Parse result = http_parse_line(chunk_lines[i].text, strlen(chunk_lines[i].text), &used, &size);
        CHECK_ROW(chunk_lines[i].name, result == chunk_lines[i].result && size == chunk_lines[i].size);
    }
    for (size_t i = 0; i < COUNT(first_bytes); i++)
        CHECK_ROW(first_bytes[i].name,
                  http_recognise(first_bytes[i].text, strlen(first_bytes[i].text)) == first_bytes[i].look);
    check_headers();
    return tap_done();
}
