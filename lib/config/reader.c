/*
 * Stock inih truncates long lines and section headers, cuts quoted values at " ;", and joins an indented key to the
 * list above. So next_line saves each header and value, and gives inih a short placeholder instead.
 */
#include "config/reader.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/mistakes.h"
#include "config/values.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

typedef struct {
    const char *next, *end;
    Origin origin;
    ConfigKind kind;
    bool failed;
    Config *config;
    Error *error;
    SectionKind section;
    char *section_name;
    Doubt header; /* its advice is NULL unless the section header looks like a mistake */
    char *value;  /* of the line that inih is reading */
    bool adds, continues, in_list;
} Parser;

static bool add_value(Assignment *assignment, const char *text, Origin origin, Error *error)
{
    const char *value = value_check(assignment->key, text, error);
    if (value)
        PUSH(&assignment->values, (Entry){value, origin});
    return value && (!section_restricts(assignment->section) || restriction_value_valid(assignment->key, value, error));
}

/* Tells a quoted command line, COMMAND = "make test", from a quoted path such as "./my script". */
static bool is_quoted_command_line(const Assignment *assignment, const Strings *words)
{
    return assignment->key == KEY_COMMAND && !assignment->adds && !assignment->values.count && words->count == 1 &&
           words->items[0][strcspn(words->items[0], " /")] == ' ';
}

static Assignment *last_assignment(const Config *config)
{
    return &config->assignments.items[config->assignments.count - 1];
}

static bool add_word(Config *config, const char *word, const char *shape, Origin origin, Error *error)
{
    Assignment *assignment = last_assignment(config);
    const bool is_ours = origin.layer == LAYER_SHIPPED;
    if ((!is_ours && !mistake_free(assignment->key, word, shape, error)) || !add_value(assignment, word, origin, error))
        return false;
    const char *advice = is_ours ? NULL : doubt_value(assignment->key, word, shape);
    if (advice)
        PUSH(&config->doubts, (Doubt){config->assignments.count - 1, assignment->values.count - 1, origin, advice});
    return true;
}

static bool add_values(Config *config, const char *text, Origin origin, Error *error)
{
    Assignment *assignment = last_assignment(config);
    AUTO_STRINGS Strings words = {0};
    AUTO_STRINGS Strings shapes = {0};
    if (!value_split(assignment->key, text, &words, &shapes, error))
        return false;
    if (is_quoted_command_line(assignment, &words)) {
        AUTO_FREE char *line = xstrdup(words.items[0]);
        strings_free(&words);
        strings_free(&shapes);
        if (!value_split(assignment->key, line, &words, &shapes, error))
            return false;
    }
    if (!key_is_list(assignment->key)) {
        AUTO_FREE char *whole = strings_join(&words, " ");
        return add_value(assignment, whole, origin, error);
    }
    for (size_t i = 0; i < words.count; i++)
        if (!add_word(config, words.items[i], shapes.items[i], origin, error))
            return false;
    return true;
}

static bool check_place(const Parser *parser, KeyId key)
{
    const char *name = keys[key].name;
    if (parser->adds && !key_is_list(key))
        return fail(parser->error, "%s holds one value; write = for +=", name);
    if ((keys[key].flags & IN_AGENT) && (parser->kind != CONFIG_AGENT || parser->section != SECTION_NONE))
        return fail(parser->error, "%s belongs at the top of an agent's profile, agents/NAME.ini", name);
    if ((keys[key].flags & IN_TOOL) && (parser->kind != CONFIG_TOOL || parser->section != SECTION_NONE))
        return fail(parser->error, "%s belongs at the top of a tool's profile, tools/NAME.ini", name);
    if (!(keys[key].flags & IN_TOOL) && parser->kind == CONFIG_TOOL)
        return fail(parser->error, "a tool's profile holds only TOOL_ keys; move %s to sandbox.ini", name);
    if (((keys[key].flags & IN_GROUP) != 0) != (parser->section == SECTION_GROUP))
        return fail(parser->error, "a [group NAME] section holds HOSTS and nothing else; move %s%s", name,
                    parser->section == SECTION_GROUP ? ", or write [unix-group NAME] for a group of people" : "");
    if (((keys[key].flags & IN_CREDENTIAL) != 0) != (parser->section == SECTION_CREDENTIAL))
        return fail(parser->error, "%s belongs %s a [credential NAME] section", name,
                    parser->section == SECTION_CREDENTIAL ? "outside" : "in");
    return !section_restricts(parser->section) ||
           restriction_line_valid(key, parser->adds, parser->origin.layer == LAYER_ADMIN, parser->error);
}

static bool suggest_since(Error *error)
{
    AUTO_FREE char *problem = xstrdup(error->text);
    return fail(error, "%s%s A key of a later version than " VERSION " belongs in conf.d/since-X.Y/", problem,
                ends_with(problem, "?") ? "" : ".");
}

static bool assign(Parser *parser, const char *name)
{
    KeyId key;
    if (!key_find(name, &key, parser->error))
        return parser->origin.layer == LAYER_ADMIN ? suggest_since(parser->error) : false;
    if (!check_place(parser, key))
        return false;
    PUSH(&parser->config->assignments,
         (Assignment){.key = key,
                      .adds = parser->adds,
                      .origin = parser->origin,
                      .section = parser->section,
                      .header_line = parser->header.origin.line,
                      .section_name = parser->section_name ? xstrdup(parser->section_name) : NULL});
    parser->in_list = key_is_list(key);
    parser->header.assignment = parser->config->assignments.count - 1;
    if (parser->header.advice)
        PUSH(&parser->config->doubts, parser->header);
    parser->header.advice = NULL;
    return true;
}

static int on_value(void *state, const char *section, const char *name, const char *stand_in)
{
    (void)section;
    (void)stand_in;
    Parser *parser = state;
    parser->failed = !(parser->continues || assign(parser, name)) ||
                     !add_values(parser->config, parser->value, parser->origin, parser->error);
    return !parser->failed;
}

static bool is_comment(const char *text)
{
    return !*text || *text == ';' || *text == '#';
}

/*
 * The header ends at the first ']' that is followed by nothing or a comment, so that a glob in it may contain brackets.
 */
static const char *header_end(const char *line)
{
    for (const char *end = strchr(line, ']'); end; end = strchr(end + 1, ']'))
        if (is_comment(end + 1 + strspn(end + 1, " \t")))
            return end;
    return NULL;
}

static bool open_section(Parser *parser, const char *line)
{
    const char *end = header_end(line);
    if (!end)
        return fail(parser->error, "the section header is not closed; end it with ]");
    AUTO_FREE char *header = trimmed(line + 1, (size_t)(end - line - 1));
    AUTO_FREE char *kind = xstrndup(header, strcspn(header, " \t"));
    if (!section_find(kind, &parser->section, parser->error))
        return false;
    if (section_restricts(parser->section) && parser->kind != CONFIG_PLAIN)
        return fail(parser->error, "a [%s] section belongs in sandbox.ini or conf.d; move it there", kind);
    AUTO_STRINGS Strings words = {0};
    AUTO_STRINGS Strings shapes = {0};
    if (!value_split(KEY_COMMAND, header + strlen(kind), &words, &shapes, parser->error) ||
        !section_name_valid(parser->section, &words, parser->error))
        return false;
    const bool is_path = parser->section == SECTION_PROJECT || parser->section == SECTION_DATA;
    free(parser->section_name);
    parser->section_name = strings_join(&words, " ");
    parser->header =
        (Doubt){.value = DOUBTED_HEADER, .origin = parser->origin, .advice = is_path ? doubt_header(&shapes) : NULL};
    if (parser->section == SECTION_PROFILE)
        strings_add_once(&parser->config->profiles, parser->section_name);
    parser->in_list = false;
    return true;
}

/* The value of "NAME = VALUE" or "NAME += VALUE", or NULL if the line is neither. */
static const char *after_operator(const char *line, bool *adds)
{
    const char *sign = line + strspn(line, NAME_LETTERS);
    if (sign == line)
        return NULL;
    sign += strspn(sign, " \t");
    *adds = *sign == '+';
    return sign[*adds] == '=' ? sign + *adds + 1 : NULL;
}

/* Under SANDBOX_ENV, an indented NAME=VALUE is a value unless NAME is a key. */
static bool continues_assignments(const Parser *parser, const char *line)
{
    AUTO_FREE char *name = xstrndup(line, strspn(line, NAME_LETTERS));
    KeyId key;
    return keys[last_assignment(parser->config)->key].type == TYPE_ASSIGNMENTS && line[strlen(name)] == '=' &&
           !key_find(name, &key, NULL);
}

static bool stand_in_for(Parser *parser, const char *line, bool indented, char *out, size_t room)
{
    const char *value = after_operator(line, &parser->adds);
    const bool may_continue = indented && parser->in_list;
    if (is_comment(line))
        return snprintf(out, room, "\n") > 0;
    /* An IPv6 host rule starts with a bracket too. */
    if (*line == '[' && !(may_continue && strchr(line, ':') && !strchr(line, '/') && !strcasestr(line, "[pro")))
        return open_section(parser, line) && snprintf(out, room, "[section]\n") > 0;
    parser->continues = may_continue && (!value || continues_assignments(parser, line));
    if (!parser->continues && !value)
        return fail(parser->error, "expected KEY = VALUE, KEY += VALUE, a [section], or an indented line of a list");
    free(parser->value);
    parser->value = xstrdup(parser->continues ? line : value);
    const size_t name_length = strspn(line, NAME_LETTERS);
    if (parser->continues)
        return snprintf(out, room, " more\n") > 0;
    return snprintf(out, room, "%.*s=value\n", name_length < 48 ? (int)name_length : 48, line) > 0;
}

static char *next_line(char *out, int room, void *state)
{
    Parser *parser = state;
    if (parser->failed || parser->next == parser->end)
        return NULL;
    const char *start = parser->next;
    const char *feed = memchr(start, '\n', (size_t)(parser->end - start));
    const char *end = feed ? feed : parser->end, *carriage = memchr(start, '\r', (size_t)(end - start));
    const char *stop = carriage ? carriage : end;
    const bool crlf = parser->end - stop > 1 && stop[0] == '\r' && stop[1] == '\n';
    parser->next = stop + (stop < parser->end) + crlf;
    parser->origin.line++;
    AUTO_FREE char *line = trimmed(start, (size_t)(stop - start));
    if (memchr(start, '\0', (size_t)(stop - start)))
        parser->failed = !fail(parser->error, "this is not plain text; save the file as UTF-8");
    else
        parser->failed = !stand_in_for(parser, line, isblank((unsigned char)*start), out, (size_t)room);
    return parser->failed ? NULL : out;
}

static bool failed_at(Origin origin, Error *error)
{
    AUTO_FREE char *place = origin_text(origin);
    return fail_within(error, "%s", place);
}

bool config_parse(const char *text, size_t size, Origin source, ConfigKind kind, Config *config, Error *error)
{
    static const char mark[] = "\ufeff";
    Parser parser = {
        .next = text, .end = text + size, .origin = source, .kind = kind, .config = config, .error = error};
    if (size >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0)
        parser.next += strlen(mark);
    if (ini_parse_stream(next_line, &parser, on_value, &parser) != 0 && !parser.failed)
        parser.failed = !fail(error, "the line cannot be read; write KEY = VALUE");
    free(parser.section_name);
    free(parser.value);
    return !parser.failed || failed_at(parser.origin, error);
}

bool config_parse_setting(const char *setting, Origin origin, Config *config, Error *error)
{
    Parser parser = {.origin = origin, .config = config, .error = error};
    const char *value = after_operator(setting, &parser.adds);
    AUTO_FREE char *name = xstrndup(setting, strspn(setting, NAME_LETTERS));
    if (!value)
        fail(error, "expected KEY=VALUE or KEY+=VALUE");
    else if (assign(&parser, name) && add_values(config, value, origin, error))
        return true;
    return failed_at(origin, error);
}

bool config_add_value(KeyId key, const char *value, Origin origin, Config *config, Error *error)
{
    PUSH(&config->assignments, (Assignment){.key = key, .adds = key_is_list(key), .origin = origin});
    return add_value(last_assignment(config), value, origin, error) || failed_at(origin, error);
}

void config_free(Config *config)
{
    FOR_EACH (assignment, &config->assignments) {
        FOR_EACH (value, &assignment->values)
            free((char *)value->text);
        free(assignment->values.items);
        free((char *)assignment->section_name);
    }
    free(config->assignments.items);
    free(config->doubts.items);
    strings_free(&config->profiles);
    *config = (Config){0};
}
