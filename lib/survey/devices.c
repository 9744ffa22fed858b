/* Finds the device nodes that the Policy's patterns name. */
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "survey/steps.h"

const char *const standard_devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                        "/dev/urandom", "/dev/tty",  NULL};

/* InfiniBand and RoCE, Slingshot, Omni-Path, and GPUDirect's copies. */
const char *const rdma_devices[] = {"/dev/infiniband/*", SLINGSHOT_DEVICES, "/dev/hfi1*", "/dev/gdrdrv", NULL};

enum { MODPROBE_MS = 30000 };

static void add_if_device(const PathMap *paths, const char *path, Strings *nodes)
{
    const mode_t type = path_type(paths, path);
    if (type == S_IFCHR || type == S_IFBLK)
        strings_add(nodes, path);
}

Strings device_nodes(const PathMap *paths, const char *pattern)
{
    AUTO_STRINGS Strings matches = path_matches(paths, pattern, false);
    Strings nodes = {0};
    FOR_EACH (match, &matches) {
        add_if_device(paths, *match, &nodes);
        if (path_type(paths, *match) != S_IFDIR)
            continue;
        FOR_EACH (name, &path_ask(paths, PATH_NAMES, *match)->found) {
            AUTO_FREE char *path = path_join(*match, *name);
            add_if_device(paths, path, &nodes);
        }
    }
    return nodes;
}

/* Gives the number of nodes. */
static size_t look_up_nodes(const PathMap *paths, const char *pattern)
{
    AUTO_STRINGS Strings nodes = device_nodes(paths, pattern);
    AUTO_FREE char *as_written = resolve_path(paths, pattern);
    return nodes.count;
}

/* CUDA has this setuid program load the module at its first use, and in a jail setuid has no effect. */
static void load_uvm(Survey *survey, const Policy *policy)
{
    if (!policy_list(policy, KEY_DEVICES)->count || !exists(NVIDIA_CONTROL) || exists(NVIDIA_UVM))
        return;
    AUTO_FREE char *loader = find_program(survey, "nvidia-modprobe");
    AUTO_BUF Buf output = {0};
    if (loader && survey->request.only_looking)
        return;
    if (loader) /* whether it worked shows in the device */
        (void)run_captured(&(Spawn){.argv = WORDS(loader, "-u", "-c", "0")->items}, now_ms() + MODPROBE_MS, &output);
    survey->node.lacks_uvm = !exists(NVIDIA_UVM);
}

static bool may_have_rdma(const Survey *survey, const Policy *policy)
{
    return survey->request.job || policy_choice(policy, KEY_NETWORK_FILTER_MODE) == NETWORK_OPEN ||
           policy_choice(policy, KEY_NETWORK_FILTER_FALLBACK) == FALLBACK_OPEN;
}

void survey_devices(Survey *survey, const Policy *policy)
{
    const Entries *blacklist = policy_list(policy, KEY_DEVICES_BLACKLIST);
    size_t to_judge = may_have_rdma(survey, policy);
    load_uvm(survey, policy);
    FOR_EACH (entry, policy_list(policy, KEY_DEVICES))
        to_judge += look_up_nodes(&survey->paths, entry->text);
    FOR_EACH (entry, blacklist)
        to_judge += entry->origin.layer > LAYER_SHIPPED;
    if (survey->request.device)
        view_look_up(&survey->paths, survey->request.device);
    /* On most hosts no device is granted, and the blacklist need not be expanded. */
    else if (!to_judge)
        return;
    for (const char *const *pattern = rdma_devices; *pattern; pattern++)
        look_up_nodes(&survey->paths, *pattern);
    FOR_EACH (entry, blacklist)
        look_up_nodes(&survey->paths, entry->text);
    for (const char *const *node = standard_devices; *node; node++)
        view_look_up(&survey->paths, *node);
}
