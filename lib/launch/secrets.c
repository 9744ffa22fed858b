/*
 * Follows the project's secrets while the jail runs. A mask stays on its file when that or a parent is renamed. What is
 * left to do is to note the new path for the next launch, and to mask a new version that is saved there from outside.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/steps.h"

enum { TRIES_MAX = 50, FOLLOWED_WITHIN_LIMIT = 100, TOLD_MAX = 10 };

static bool is_at(int fd, int dir, const char *name, struct stat *info)
{
    struct stat there;
    return fstat(fd, info) == 0 && fstatat(dir, name, &there, AT_SYMLINK_NOFOLLOW) == 0 && same_file(info, &there);
}

/* NULL if it has been deleted, or has just moved again. */
static char *present_path(int fd)
{
    AUTO_FREE char *path = fd < 0 ? NULL : fd_path(fd);
    struct stat info;
    return path && is_at(fd, AT_FDCWD, path, &info) ? take_pointer(&path) : NULL;
}

static int open_parent(int root, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return open_no_links(root, parent + (root != AT_FDCWD), O_PATH | O_DIRECTORY, 0);
}

/* The rule says which mask to use. A secret that the Plan did not know of gets the empty one. */
static const Rule *rule_for(const View *view, const char *path)
{
    static const Rule plain = {.kind = RULE_SECRET};
    const Verdict verdict = view_verdict(view, path);
    return verdict.access == ACCESS_MASKED && equal(verdict.path, path) ? verdict.rule : &plain;
}

static bool cover(const Launch *launch, const Rule *rule, const char *path)
{
    return !launch->jail.pid || keep_covered(launch->spec, &launch->jail, &(Watch){path, ACCESS_MASKED, rule, NULL});
}

/* Another jail may be renaming things, so the same directory is held from both sides, and the file must stay put. */
static bool is_surely_covered(const Jail *jail, int file, const char *path)
{
    AUTO_CLOSE const int outside = open_parent(AT_FDCWD, path), inside = open_parent(jail->root, path);
    const char *name = path_name(path);
    struct stat dir, before, seen, after;
    return is_at(outside, inside, ".", &dir) && is_at(file, outside, name, &before) &&
           fstatat(inside, name, &seen, AT_SYMLINK_NOFOLLOW) == 0 && !same_file(&seen, &before) &&
           is_at(file, outside, name, &after) && nanoseconds(before.st_ctim) == nanoseconds(after.st_ctim);
}

static bool is_out_of_view(const View *view, const char *path)
{
    const Verdict above = verdict_above(view, path);
    return !verdict_is_shown(&above);
}

static void make_sure_of(const Launch *launch, const Followed *item)
{
    for (int tries = 0; tries < TRIES_MAX; tries++) {
        AUTO_FREE char *path = present_path(item->file);
        struct stat info;
        if (path ? is_out_of_view(&launch->spec->view, path) || is_surely_covered(&launch->jail, item->file, path)
                 : fstat(item->file, &info) == 0 && !info.st_nlink)
            return;
        if (path && !cover(launch, item->rule, path))
            break;
    }
    die("%s keeps moving, so it cannot be hidden; try again", item->secret.file.path);
}

/* The jail has its own limit by now. */
static void allow_more_descriptors(const Secrets *secrets)
{
    if (secrets->followed.count == FOLLOWED_WITHIN_LIMIT && !raise_descriptor_limit())
        warn("cannot raise the limit on open files: %s", strerror(errno));
}

/* False if the file is no longer at its path. */
static bool hold(Secrets *secrets, const FoundSecret *secret, const Rule *rule)
{
    allow_more_descriptors(secrets);
    const char *name = path_name(secret->real);
    AUTO_CLOSE int dir = open_parent(AT_FDCWD, secret->real);
    AUTO_CLOSE int file = dir < 0 ? -1 : openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0 && errno == EMFILE)
        die("there are too many project secrets to follow; raise `ulimit -n`, or narrow PROJECT_SECRETS");
    if (file < 0 || (secret->file.id.inode && !same_id(file_id_of(file), secret->file.id)))
        return false;
    PUSH(&secrets->followed, (Followed){*secret, rule, take_fd(&file), take_fd(&dir), name, secret->real, false});
    return true;
}

static bool is_held(const Secrets *secrets, const FoundSecret *secret)
{
    FOR_EACH (item, &secrets->followed)
        if (item->file >= 0 && equal(item->secret.real, secret->real) &&
            item->secret.file.id.inode == secret->file.id.inode)
            return true;
    return false;
}

/* A path that has a stricter rule of its own, or that the user has granted, is left to that. */
static bool is_ours_to_mask(const LaunchSpec *spec, const FoundSecret *secret)
{
    const Verdict verdict = view_verdict(&spec->view, secret->real);
    if (!path_beneath(secret->file.path, spec->secrets.top))
        return false;
    return !equal(verdict.path, secret->real) || verdict.rule->free_below ||
           (secret->is_admins && verdict_is_shown(&verdict));
}

/* The command may be at work on a file of its own, such as a test's key. That is masked from the next launch on. */
static bool is_from_this_run(const Launch *launch, const FoundSecret *secret)
{
    struct stat info;
    return launch->has_started && equal(secret->file.path, secret->file.origin) && stat(secret->real, &info) == 0 &&
           nanoseconds(info.st_mtim) > launch->secrets.began;
}

static void store(Secrets *secrets)
{
    static bool has_warned;
    if (secrets_remember(&secrets->changes) || has_warned)
        return;
    has_warned = true;
    warn("cannot record where the project's secrets are: %s", strerror(errno));
}

static void tell_of_new(const Launch *launch, const ScanReport *report)
{
    const KnownSecrets known = report->found.count ? secrets_recall() : (KnownSecrets){0};
    AUTO_STRINGS Strings new = {0};
    FOR_EACH (secret, &report->found)
        if (!secret->is_dir && !secrets_include(&known, &secret->file))
            strings_add(&new, secret->file.path);
    AUTO_FREE char *list = secrets_text(&new, launch->spec->project, TOLD_MAX);
    if (new.count && launch->spec->backend->can_mask)
        warn("these files may hold secrets. The jail could read them so far, and they are hidden from now on, or from "
             "the next launch if this run wrote them: %s. " HOW_TO_SHOW ".",
             list);
    else if (new.count)
        warn("these files may hold secrets, and %s cannot hide them in a running jail: %s", launch->spec->backend->name,
             list);
}

bool secrets_take(Launch *launch, const ScanReport *report, bool *is_complete)
{
    const LaunchSpec *spec = launch->spec;
    Secrets *secrets = &launch->secrets;
    ScanReport news = {.lost = report->lost};
    FOR_EACH (secret, &report->found)
        if (!is_shared_on_purpose(secret, spec->secrets.top, &spec->secrets.tracked) && !is_held(secrets, secret) &&
            is_ours_to_mask(spec, secret))
            PUSH(&news.found, *secret);
    AUTO_FREE FoundSecret *items = news.found.items;
    bool is_safe = true;
    FOR_EACH (secret, &news.found) {
        if (is_from_this_run(launch, secret) || !(spec->backend->can_mask || secret->is_admins))
            continue;
        const Rule *rule = rule_for(&spec->view, secret->real);
        *is_complete &= hold(secrets, secret, rule);
        is_safe = is_safe && cover(launch, rule, secret->real);
    }
    tell_of_new(launch, &news);
    secrets->changes = scan_changes(&news);
    store(secrets);
    return is_safe;
}

static bool search_again(Launch *launch)
{
    Helper helper = scan_ask(launch, INSPECT_LOCATE, "");
    const ScanReport report = scan_await(&helper, launch->spec->project);
    helper_end(&helper);
    bool is_complete = true;
    if (!secrets_take(launch, &report, &is_complete))
        die("a project secret moved during the launch; try again");
    return is_complete;
}

/* The scan has seen only the draft's version, whose identity means nothing to later launches. */
static void remember_real_file(Launch *launch, KnownSecret known, int file)
{
    const LaunchSpec *spec = launch->spec;
    known.id = file_id_of(file);
    if (equal(known.tree, spec->project))
        known.tree_id = file_id_of(spec->draft.real);
    PUSH(&launch->secrets.changes.added, known);
}

/* An overlay draft shows the real project as it changes, so a secret that is moved there turns up without a mask. */
static void follow_under_draft(Launch *launch, const FoundSecret *secret)
{
    const LaunchSpec *spec = launch->spec;
    const Verdict verdict = view_verdict(&spec->view, secret->real);
    if (verdict.access != ACCESS_MASKED || !path_beneath(secret->real, spec->project))
        return;
    allow_more_descriptors(&launch->secrets);
    const int file = open_no_links(spec->draft.real, path_relative(secret->real, spec->project), O_PATH, 0);
    if (file < 0)
        return;
    PUSH(&launch->secrets.followed, (Followed){*secret, rule_for(&spec->view, secret->real), file, -1,
                                               path_name(secret->real), secret->real, .is_under_draft = true});
    if (!secret->is_dir && equal(secret->real, secret->file.origin))
        remember_real_file(launch, secret->file, file);
}

/* Another jail may have moved a secret since the Survey, so that the mask has missed it. */
void secrets_start(Launch *launch)
{
    Secrets *secrets = &launch->secrets;
    bool is_complete = true;
    FOR_EACH (secret, &secrets->planned.found)
        if (launch->spec->backend->can_mask && secret->file.id.inode && is_ours_to_mask(launch->spec, secret))
            is_complete &= hold(secrets, secret, rule_for(&launch->spec->view, secret->real));
    for (int tries = 0; !is_complete; tries++) {
        if (tries == TRIES_MAX)
            die("the project's secrets keep moving, so they cannot be hidden; try again");
        is_complete = search_again(launch);
    }
    FOR_EACH (item, &secrets->followed)
        make_sure_of(launch, item);
    FOR_EACH (secret, &secrets->planned.found)
        if (launch->spec->draft.dir)
            follow_under_draft(launch, secret);
    store(secrets);
    git_write_times(launch);
}

static bool is_remembered(const Followed *item)
{
    return item->secret.file.id.inode && !item->secret.is_dir;
}

/* An editor may rename the old version to a backup, and then save the new one. So a new name is not watched. */
static void note_move(Secrets *secrets, Followed *item, const char *path)
{
    KnownSecret *file = &item->secret.file;
    PUSH(&secrets->changes.removed, *file);
    file->path = item->secret.real = xstrdup(path);
    PUSH(&secrets->changes.added, *file);
    const int dir = item->dir >= 0 && equal(path_name(path), item->name) ? open_parent(AT_FDCWD, path) : -1;
    if (dir < 0)
        return;
    close(item->dir);
    item->dir = dir;
}

/* With no link left, it is certainly gone, and the next launch need not search for it. */
static void note_if_deleted(Secrets *secrets, Followed *item)
{
    struct stat info;
    if (item->file < 0 || fstat(item->file, &info) < 0 || info.st_nlink)
        return;
    const KnownSecret *file = &item->secret.file;
    close(take_fd(&item->file));
    if (is_remembered(item))
        PUSH(&secrets->changes.removed, *file);
    if (is_remembered(item) && equal(path_name(file->path), path_name(file->origin)))
        PUSH(&secrets->changes.added, secret_by_path(file));
}

/* If a watch cannot be added, the rounds make up for it. */
static void watch_for_moves(const LaunchSpec *spec, int changes, const char *path)
{
    if (changes < 0 || !path_beneath(path, spec->project))
        return;
    AUTO_FREE char *top = fd_link(spec->draft.real);
    AUTO_FREE char *real = path_join(top, path_relative(path, spec->project));
    AUTO_FREE char *parent = path_parent(path);
    (void)inotify_add_watch(changes, real, IN_MOVE_SELF | IN_DONT_FOLLOW);
    watch_for_moves(spec, changes, parent);
}

static bool follow_file(Launch *launch, Followed *item, int changes)
{
    AUTO_FREE char *path = item->is_under_draft ? fd_path(item->file) : present_path(item->file);
    if (!path) {
        note_if_deleted(&launch->secrets, item);
        return true;
    }
    if (item->is_under_draft)
        watch_for_moves(launch->spec, changes, path);
    /* If it has left the project, the next launch says that it cannot be found. */
    if (is_remembered(item) && !equal(path, item->secret.real) && path_beneath(path, launch->spec->secrets.top)) {
        note_move(&launch->secrets, item, path);
        if (launch->jail.pid)
            git_add_mask(launch->spec, path, false);
    }
    return cover(launch, item->rule, path);
}

/* Where a new version would be. The directory may itself have been removed and made again. */
static char *place_of(const Followed *item, int changes)
{
    AUTO_FREE char *dir = present_path(item->dir);
    if (!dir)
        return xstrdup(item->secret.real);
    if (changes >= 0)
        (void)inotify_add_watch(changes, dir, NAME_EVENTS); /* the rounds make up for it */
    return path_join(dir, item->name);
}

static bool follow_name(Launch *launch, size_t index, int changes)
{
    Secrets *secrets = &launch->secrets;
    const Followed old = secrets->followed.items[index];
    AUTO_FREE char *path = old.dir < 0 ? NULL : place_of(&old, changes);
    struct stat info;
    if (!path || is_at(old.file, AT_FDCWD, path, &info))
        return true;
    const FileId id = file_id_at(path, S_IFREG);
    FoundSecret new = old.secret;
    new.file.id = is_remembered(&old) ? id : (FileId){0};
    new.real = new.file.path = path;
    if (!id.inode || (is_remembered(&old) && is_held(secrets, &new)))
        return true;
    new.real = new.file.path = xstrdup(path);
    if (hold(secrets, &new, old.rule)) {
        close(take_fd(&secrets->followed.items[index].dir));
        if (is_remembered(&old))
            PUSH(&secrets->changes.added, new.file);
    }
    return cover(launch, old.rule, path);
}

static void drop_finished(Secrets *secrets)
{
    size_t kept = 0;
    FOR_EACH (item, &secrets->followed)
        if (item->file >= 0 || item->dir >= 0)
            secrets->followed.items[kept++] = *item;
    secrets->followed.count = kept;
}

bool secrets_tend(Launch *launch, int changes)
{
    Secrets *secrets = &launch->secrets;
    bool is_safe = true;
    FOR_EACH (item, &secrets->followed)
        is_safe = is_safe && follow_file(launch, item, changes);
    for (size_t i = 0, count = secrets->followed.count; i < count; i++)
        is_safe = is_safe && follow_name(launch, i, changes);
    drop_finished(secrets);
    store(secrets);
    if (launch->jail.pid)
        git_write_times(launch);
    return is_safe;
}

void secrets_release(Launch *launch, const char *path)
{
    FOR_EACH (item, &launch->secrets.followed) {
        if (!equal(item->secret.real, path))
            continue;
        close_at_exit(&item->file);
        close_at_exit(&item->dir);
        item->file = item->dir = -1;
    }
    drop_finished(&launch->secrets);
}

/* At another path, `git add -A` outside could commit the file, and a jail could then read it from the history. */
static void tell_of_moves(const Launch *launch)
{
    AUTO_STRINGS Strings moved = {0};
    FOR_EACH (item, &launch->secrets.followed) {
        AUTO_FREE char *backup = format("%s~", item->first);
        if (item->file >= 0 && !equal(item->secret.real, item->first) && !equal(item->secret.real, backup))
            strings_add(&moved, item->secret.real);
    }
    AUTO_FREE char *list = secrets_text(&moved, launch->spec->project, TOLD_MAX);
    if (moved.count)
        warn("hidden files were moved during the run, and stay hidden as: %s. Check that .gitignore still covers them",
             list);
}

void secrets_finish(Launch *launch)
{
    (void)secrets_tend(launch, -1); /* with the jail gone there is nothing to mask */
    tell_of_moves(launch);
    FOR_EACH (item, &launch->secrets.followed) {
        close_at_exit(&item->file);
        close_at_exit(&item->dir);
    }
}
