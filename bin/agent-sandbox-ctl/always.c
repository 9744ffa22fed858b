/* The answer "always". A host is allowed in every project, and a path or port only in the one that asked. */
#include <errno.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "config/values.h"
#include "live.h"

#define HOSTS_FILE "conf.d/allowed-hosts.ini"
#define PROJECTS_FILE "conf.d/allowed-in-projects.ini"

/* A file expands variables and patterns, and a bad line would stop every later launch. So the text is read back. */
static bool reads_back(const char *text, const char *project, const AccessRequest *what)
{
    Config config = {0};
    const bool is_read =
        config_parse(text, strlen(text), (Origin){LAYER_USER, "", 0}, CONFIG_PLAIN, &config, &(Error){0});
    const Assignment *line = is_read && config.assignments.count == 1 ? config.assignments.items : NULL;
    const bool is_same = line && !config.doubts.count && line->values.count == 1 &&
                         equal(line->values.items->text, what->subject) && !strchr(text, '$') &&
                         (!project || (equal(line->section_name, project) && !path_has_glob(project)));
    config_free(&config);
    return is_same;
}

static bool append(const char *path, const char *text)
{
    AUTO_FREE char *dir = path_parent(path);
    AUTO_CLOSE const int file =
        make_dirs(dir, S_IRWXU) ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    return file >= 0 && write_all(file, text, strlen(text));
}

void allow_always(const char *project, const AccessRequest *what)
{
    const bool is_host = what->kind->key == KEY_NETWORK_BLOCKLIST_EXCEPT;
    AUTO_FREE char *config = user_config_dir();
    AUTO_FREE char *path = path_join(config, is_host ? HOSTS_FILE : PROJECTS_FILE);
    AUTO_FREE char *header = is_host ? xstrdup("") : format("[project %s]\n", project);
    AUTO_FREE char *value = value_quoted(what->subject);
    AUTO_FREE char *text = format("%s%s += %s\n", header, keys[what->kind->key].name, value);
    if (!reads_back(text, is_host ? NULL : project, what))
        warn("%s cannot be written in a configuration file as it is, so it is not saved", what->subject);
    else if (!append(path, text))
        warn("cannot write %s (%s), so it is not saved", path, strerror(errno));
    else
        say("saved in %s", path);
}
