/* The run's directory on the node, and the files and mount points that the view needs on the host. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/kept.h"
#include "launch/own_files.h"
#include "launch/steps.h"
#include "plan/sandbox_info.h"
#include "state/live.h"
#include "state/runtime.h"

enum { FARM_MS = 30000 };

/* The lock tells a live run from a killed one, and keeps systemd-tmpfiles away. Its descriptor stays open. */
static void make_locked(const char *dir)
{
    AUTO_FREE char *parent = path_parent(dir);
    AUTO_CLOSE const int no_sweep = equal(parent, runtime_dir_name()) ? open(parent, OPEN_DIR) : -1;
    if (no_sweep >= 0 && TEMP_FAILURE_RETRY(flock(no_sweep, LOCK_SH)) < 0)
        die_errno("cannot lock %s", parent);
    const int lock = mkdir(dir, S_IRWXU) < 0 ? -1 : open(dir, OPEN_DIR);
    if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
        die_errno("cannot make the run's directory %s; check that /tmp has room", dir);
}

/* No jail can write the run's directory. The file is there already if this is a second attempt at the launch. */
static void make_file(int dir, const char *name, const char *text, size_t size)
{
    AUTO_CLOSE const int fd = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 || !write_all(fd, text, size))
        die_errno("cannot write %s for the jail; check that /tmp has room", name);
}

/* Every mask has a watch, also one whose file has yet to appear. */
void make_mask_files(const View *view)
{
    FOR_EACH (watch, &view->watches) {
        const char *mask = watch->access == ACCESS_MASKED && !watch->cover ? watch->rule->source : NULL;
        if (mask && mknod(mask, S_IFREG, 0) < 0 && errno != EEXIST)
            die_errno("cannot make %s", mask);
    }
}

static void fill(const LaunchSpec *spec, int run_dir)
{
    AUTO_BUF Buf own_files = {0};
    own_files_list(spec, &own_files);
    make_file(run_dir, OWN_FILES_NAME, own_files.data, own_files.size);
    AUTO_BUF Buf idle_kept = {0};
    buf_add_strings(&idle_kept, &spec->idle_kept);
    make_file(run_dir, IDLE_KEPT_NAME, idle_kept.data, idle_kept.size);
    kept_tidy(spec);
    FOR_EACH (op, &spec->view.ops) {
        if (op->rule && op->rule->kind == RULE_OWN && !op->from_host && !make_dirs(op->source, S_IRWXU))
            die_errno("cannot make %s; check that there is room, or for a cache set CACHE_DIR", op->source);
        if (op->in_own_dir)
            fill_own_place(op);
        AUTO_FREE char *index = op->kind == OP_COVER_DATA ? format("shared/%td", op - spec->view.ops.items) : NULL;
        if (index)
            make_file(run_dir, index, op->source, strlen(op->source));
    }
    make_file(run_dir, "shared/" SANDBOX_INFO_NAME, spec->sandbox_info.data, spec->sandbox_info.size);
    make_file(run_dir, "shared/" TERMS_NAME, spec->terms.data, spec->terms.size);
    make_file(run_dir, "shared/note.md", spec->note, strlen(spec->note));
    make_file(run_dir, "shared/empty", "", 0);
    AUTO_FREE char *launcher = format("%d\n%s", getpid(), spec->project);
    make_file(run_dir, LAUNCHER_FILE, launcher, strlen(launcher));
    make_mask_files(&spec->view);
}

static bool is_right_link(const LaunchSpec *spec, int farm, const char *name)
{
    AUTO_FREE char *target = read_link(farm, name);
    FOR_EACH (stub, &spec->stubs) {
        AUTO_FREE char *helper = target && equal(stub->name, name) ? helper_path(stub->helper) : NULL;
        if (helper)
            return equal(target, helper);
    }
    return false;
}

/* Removes what does not belong, and says whether the rest is complete. Running jails may be using the directory. */
static bool prune_farm(const LaunchSpec *spec)
{
    AUTO_CLOSE const int farm = open(spec->farm_dir, OPEN_DIR);
    AUTO_STRINGS Strings names = {0};
    if (farm < 0 || !list_dir(farm, ".", &names)) {
        if ((errno == ENOTDIR || errno == ELOOP || errno == EACCES) && !remove_tree(AT_FDCWD, spec->farm_dir))
            die_errno("cannot remove the damaged cache %s", spec->farm_dir);
        return false;
    }
    size_t right = 0;
    FOR_EACH (name, &names) {
        if (is_right_link(spec, farm, *name))
            right++;
        else if (!remove_tree(farm, *name))
            die_errno("cannot remove %s from the damaged cache %s", *name, spec->farm_dir);
    }
    return right == spec->stubs.count;
}

/* Checked each time, as /tmp is cleaned of old files. */
static void make_farm(const LaunchSpec *spec)
{
    freshen_farm(spec);
    if (prune_farm(spec))
        return;
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf output = {0};
    strings_take(&argv, helper_path("path-farm"));
    strings_add(&argv, spec->farm_dir);
    FOR_EACH (stub, &spec->stubs) {
        AUTO_FREE char *target = helper_path(stub->helper);
        strings_take(&argv, format("%s=%s", stub->name, target));
    }
    const int result = run_captured(&(Spawn){.argv = argv.items}, now_ms() + FARM_MS, &output);
    if (result != 0 && output.size)
        die("cannot put the stubs on PATH: %s", trimmed(output.data, output.size));
    if (result != 0)
        die("the helper path-farm %s. " HELPER_ADVICE, failure_text(result));
}

/* A running jail may be able to write some of these places, so no link is followed. */
void make_new_places(const Rules *rules)
{
    FOR_EACH (path, &rules->new_dirs) {
        AUTO_CLOSE const int dir = make_dirs_no_links(*path);
        if (dir < 0)
            die_errno("cannot make %s", *path);
    }
    FOR_EACH (file, &rules->new_files) {
        AUTO_FREE char *parent = path_parent(file->path);
        AUTO_CLOSE const int dir = make_dirs_no_links(parent);
        AUTO_CLOSE const int fd =
            dir < 0 ? -1
                    : openat(dir, path_name(file->path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd < 0 ? errno != EEXIST : !write_all(fd, file->content, strlen(file->content)))
            die_errno("cannot make %s", file->path);
    }
}

void rundir_prepare(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    rundir_sweep();
    launch->has_run_dir = true;
    make_locked(spec->shape.run_dir);
    make_new_places(&spec->view.rules);
    if (mkdir(spec->shape.shared_dir, S_IRWXU) < 0)
        die_errno("cannot make %s", spec->shape.shared_dir);
}

void rundir_fill(const LaunchSpec *spec)
{
    AUTO_CLOSE const int run_dir = open(spec->shape.run_dir, OPEN_DIR);
    if (run_dir < 0)
        die_errno("cannot open %s", spec->shape.run_dir);
    make_farm(spec);
    fill(spec, run_dir);
    git_write_settings(spec);
}

static void clear(const char *run_dir, const char *run_id)
{
    rescue_home(run_dir, run_id);
    AUTO_FREE char *home = path_join(run_dir, "home");
    /* A home that is still there holds work that could not be moved, and so do private copies. */
    if (exists(home) || guard_has_copies(run_dir))
        return;
    if (!remove_tree(AT_FDCWD, run_dir))
        warn("cannot remove %s: %s", run_dir, strerror(errno));
}

void rundir_finish(Launch *launch)
{
    if (launch->has_run_dir)
        clear(launch->spec->shape.run_dir, launch->spec->run_id);
}

void rundir_hold_off_sweeps(void)
{
    const char *runtime = runtime_dir(true);
    static int all = -1;
    if (runtime && all < 0)
        all = open(runtime, OPEN_DIR);
    if (runtime && (all < 0 || TEMP_FAILURE_RETRY(flock(all, LOCK_SH)) < 0))
        die_errno("cannot lock %s", runtime);
}

void rundir_sweep(void)
{
    const char *runtime = runtime_dir(false);
    AUTO_CLOSE const int all = runtime ? open(runtime, OPEN_DIR) : -1;
    AUTO_STRINGS Strings names = {0};
    /* While the listing is made, no run is between making its directory and locking it. */
    if (all < 0 || flock(all, LOCK_EX | LOCK_NB) < 0 || !list_dir(all, ".", &names) || flock(all, LOCK_UN) < 0)
        return;
    FOR_EACH (name, &names) {
        AUTO_CLOSE const int run = **name >= '0' && **name <= '9' ? openat(all, *name, OPEN_DIR) : -1;
        AUTO_FREE char *path = run >= 0 && flock(run, LOCK_EX | LOCK_NB) == 0 ? path_join(runtime, *name) : NULL;
        if (!path)
            continue;
        guard_sweep_copies(path);
        clear(path, *name);
    }
}
