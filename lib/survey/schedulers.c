/* Finds the batch schedulers of share/profiles/schedulers.list, which would run a jail's job outside any jail. */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "formats/port_settings.h"
#include "survey/steps.h"

#define LIST_NAME "profiles/schedulers.list"

enum { CONFIGURATION_MAX = 4 * 1024 * 1024, WRAPPER_MAX = 128 * 1024 };

typedef enum { PORTS, SIGNS, FILES, SETTINGS, SERVICES, CLIENTS, WRAPPERS, DIRS, HIDDEN, SOCKETS, FIELD_COUNT } Field;
static const char *const field_names[FIELD_COUNT] = {"ports",   "signs",    "files", "settings", "services",
                                                     "clients", "wrappers", "dirs",  "hidden",   "sockets"};

typedef struct {
    const char *name;
    Origin origin; /* of its ports */
    Strings fields[FIELD_COUNT];
} Description;
typedef LIST(Description) Descriptions;

typedef struct {
    Survey *survey;
    const Policy *policy;
    const Strings *env;
    const Description *known;
} Search;

static void read_line(Descriptions *all, const char *line, Origin origin)
{
    if (starts_with(line, "scheduler ")) {
        PUSH(all, (Description){.name = xstrdup(line + strlen("scheduler "))});
        return;
    }
    AUTO_STRINGS Strings words = split(line, " ");
    Field field = 0;
    while (field < FIELD_COUNT && !(words.count && equal(words.items[0], field_names[field])))
        field++;
    if (field == FIELD_COUNT || !all->count)
        die("%s: this line is damaged; reinstall agent-sandbox", origin_text(origin));
    Description *last = &all->items[all->count - 1];
    strings_add_all(&last->fields[field], words.items + 1);
    if (field == PORTS)
        last->origin = origin;
}

static Descriptions read_descriptions(void)
{
    Descriptions all = {0};
    Origin origin = {LAYER_SHIPPED, share_path(LIST_NAME), 1};
    AUTO_FREE char *text = shipped_text(LIST_NAME);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")); origin.line++)
        if (*line && *line != '#')
            read_line(&all, line, origin);
    return all;
}

static char *absolute(const Search *search, const char *word)
{
    AUTO_FREE char *path = policy_expand_with(search->policy, search->env, word);
    return path && *path == '/' ? path_tidy(path) : NULL;
}

static const char *find_sign(const Search *search)
{
    FOR_EACH (sign, &search->known->fields[SIGNS]) {
        const char *value = **sign == '$' ? env_get(search->env, *sign + 1) : NULL;
        if (**sign == '$' ? value && *value : exists(*sign))
            return *sign;
    }
    return NULL;
}

/* What a field's paths stand for on this host. */
static Strings paths_of(const Search *search, Field field)
{
    Strings paths = {0};
    FOR_EACH (word, &search->known->fields[field]) {
        AUTO_FREE char *pattern = absolute(search, *word);
        AUTO_STRINGS Strings matches = pattern ? path_matches(&search->survey->paths, pattern, false) : (Strings){0};
        FOR_EACH (match, &matches)
            strings_add_once(&paths, *match);
    }
    return paths;
}

static void add_port(Scheduler *scheduler, uint16_t port, const char *file, unsigned line)
{
    AUTO_FREE char *text = format("%u", port);
    if (!entries_have(&scheduler->ports, text))
        PUSH(&scheduler->ports, (Entry){take_pointer(&text), {LAYER_SHIPPED, xstrdup(file), line}});
}

static void add_settings(const Search *search, const char *text, const char *source, Scheduler *scheduler)
{
    PortSettings found = {0};
    find_port_settings(text, &search->known->fields[SETTINGS], &found);
    FOR_EACH (each, &found)
        add_port(scheduler, each->port, source, *source == '$' ? 0 : each->line);
    free(found.items);
}

static bool is_trusted(const Search *search, const char *path)
{
    return path_taint(&search->survey->paths, path) != TAINTED;
}

static void find_ports(const Search *search, Scheduler *scheduler)
{
    AUTO_STRINGS Strings files = paths_of(search, FILES);
    FOR_EACH (file, &files) {
        AUTO_BUF Buf text = {0};
        if (!exists(*file))
            continue;
        if (!is_trusted(search, *file))
            strings_add(&search->survey->schedulers.unread, *file);
        else if (read_file(AT_FDCWD, *file, CONFIGURATION_MAX, &text) && text.size)
            add_settings(search, text.data, *file, scheduler);
    }
    FOR_EACH (name, &search->known->fields[SETTINGS]) {
        const char *value = env_get(search->env, *name);
        AUTO_FREE char *variable = format("$%s=%s", *name, value ? value : "");
        AUTO_FREE char *source = format("$%s", *name);
        add_settings(search, variable + 1, source, scheduler);
    }
    FOR_EACH (name, &search->known->fields[SERVICES]) {
        const struct servent *service = is_trusted(search, _PATH_SERVICES) ? getservbyname(*name, "tcp") : NULL;
        if (service)
            add_port(scheduler, ntohs((uint16_t)service->s_port), _PATH_SERVICES, 0);
    }
}

/* Slurm and sites ship scripts with these names that lead to Slurm. A wrong guess costs only the explanation. */
static bool leads_to_slurm(const char *path)
{
    AUTO_BUF Buf text = {0};
    return read_file(AT_FDCWD, path, WRAPPER_MAX, &text) && text.size && starts_with(text.data, "#!") &&
           (strcasestr(text.data, "slurm") || strstr(text.data, "sbatch"));
}

/* A client may be a link to a general program, such as a version manager's, which must keep working. */
static void find_client(const Search *search, const Strings *dirs, const char *name)
{
    SchedulerSurvey *found = &search->survey->schedulers;
    const Strings *fields = search->known->fields;
    bool is_found = false, is_slurms = false;
    FOR_EACH (dir, dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        AUTO_FREE char *real =
            exists(path) && is_trusted(search, path) ? resolve_real(&search->survey->paths, path) : NULL;
        if (!real)
            continue;
        const bool is_wrapper = search->survey->slurm.has_sbatch && leads_to_slurm(real);
        is_slurms |= is_wrapper && !is_found;
        is_found = true;
        if (!is_wrapper &&
            (strings_have(&fields[CLIENTS], path_name(real)) || strings_have(&fields[WRAPPERS], path_name(real))))
            strings_add_once(&found->programs, real);
    }
    if (!is_slurms)
        strings_add_once(&found->names, name);
}

static void find_clients(const Search *search)
{
    AUTO_STRINGS Strings all = split(env_get(search->env, "PATH"), ":");
    AUTO_STRINGS Strings own = paths_of(search, DIRS);
    AUTO_STRINGS Strings dirs = {0};
    STRINGS_ADD(&all, "/usr/local/bin", "/usr/bin");
    strings_add_all(&all, own.items);
    FOR_EACH (dir, &all)
        if (**dir == '/' && is_dir(*dir))
            strings_add_once(&dirs, *dir);
    FOR_EACH (name, &search->known->fields[CLIENTS])
        find_client(search, &dirs, *name);
}

static void find_hidden(const Search *search)
{
    AUTO_STRINGS Strings paths = paths_of(search, HIDDEN);
    FOR_EACH (path, &paths)
        add_block(search->survey, &search->survey->schedulers.hidden, *path);
}

/* Any user can make these names. A link among them must not get its target hidden. */
static void hide_if_socket(Survey *survey, const char *path)
{
    const mode_t type = path_own_type(&survey->paths, path);
    if (!type || type == S_IFSOCK)
        add_block(survey, &survey->schedulers.hidden, path);
}

static void find_sockets(const Search *search)
{
    Survey *survey = search->survey;
    FOR_EACH (word, &search->known->fields[SOCKETS]) {
        AUTO_FREE char *pattern = absolute(search, *word);
        /* A login node's /tmp is too large to list for nothing. */
        if (!pattern || (starts_with(pattern, "/tmp/") && path_has_glob(pattern) && !survey->system.shows_host_tmp))
            continue;
        AUTO_STRINGS Strings paths = path_matches(&survey->paths, pattern, false);
        FOR_EACH (path, &paths)
            hide_if_socket(survey, *path);
        if (path_has_glob(pattern)) {
            AUTO_FREE char *dir = path_before_glob(pattern);
            strings_take(&survey->schedulers.socket_dirs, resolve_path(&survey->paths, dir));
        }
    }
}

static Scheduler examine(const Search *search)
{
    const Description *known = search->known;
    Scheduler scheduler = {.name = known->name, .sign = find_sign(search)};
    FOR_EACH (port, &known->fields[PORTS])
        PUSH(&scheduler.ports, (Entry){*port, known->origin});
    if (scheduler.sign) {
        find_ports(search, &scheduler);
        find_clients(search);
        find_hidden(search);
        find_sockets(search);
    }
    return scheduler;
}

void survey_schedulers(Survey *survey, const Policy *policy)
{
    SchedulerSurvey *found = &survey->schedulers;
    const Descriptions all = read_descriptions();
    AUTO_STRINGS Strings names = {0};
    FOR_EACH (known, &all) {
        const Scheduler scheduler = examine(&(Search){survey, policy, request_trusted_env(&survey->request), known});
        PUSH(&found->all, scheduler);
        if (scheduler.sign)
            strings_add(&names, scheduler.name);
    }
    if (!names.count)
        return;
    found->present = strings_join(&names, " and ");
    found->stub = helper_path("scheduler-stub");
    AUTO_FREE char *text = shipped_text("stubs/scheduler-stub.txt");
    found->text = replaced(text, "{scheduler}", found->present);
}
