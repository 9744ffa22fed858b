/* Settings of a route that are valid, but cannot do what their author meant. */
#include <ctype.h>

#include "plan/parts.h"

static void check_header(const Credential *credential, Notices *notices)
{
    FOR_EACH (header, &credential->values[KEY_HEADER])
        if (!strstr(header->text, "{key}") && !strstr(header->text, "{basic}"))
            notice(notices,
                   "the HEADER of %s has neither {key} nor {basic}, so no key is sent; write it as NAME: {key}",
                   credential->name);
}

static void check_methods(const Credential *credential, Notices *notices)
{
    FOR_EACH (method, &credential->values[KEY_METHODS])
        if (islower((unsigned char)*method->text))
            notice(notices, "the METHODS of %s have %s, which no request uses; write it in capitals", credential->name,
                   method->text);
}

static void check_command(const KeySource *source, Notices *notices)
{
    if (strings_have(&source->command, "|") || strings_have(&source->command, "&&"))
        notice(notices, "the SOURCE_COMMAND of %s is not run by a shell; for a pipe or a list, write sh -c '...'",
               source->credential->name);
}

static void check_way_in(const KeySource *source, Notices *notices)
{
    static const KeyId ways[] = {KEY_SOURCE_VARIABLES, KEY_INSIDE_ENV,      KEY_INSIDE_LINES,
                                 KEY_INSIDE_URLS,      KEY_SOURCE_SETTINGS, KEY_TOKEN_URLS};
    for (size_t i = 0; i < COUNT(ways); i++)
        if (source->credential->values[ways[i]].count)
            return;
    notice(notices, "nothing gives the jail a stand-in for %s; add a line such as INSIDE_ENV = MY_TOKEN={key}",
           source->credential->name);
}

void warn_of_route_mistakes(const KeySource *source, Notices *notices)
{
    check_header(source->credential, notices);
    check_methods(source->credential, notices);
    check_command(source, notices);
    check_way_in(source, notices);
}
