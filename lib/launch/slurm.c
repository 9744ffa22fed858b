/* Registers the chaperon, which starts at the jail's first Slurm command. */
#include <fcntl.h>

#include "base/files.h"
#include "launch/steps.h"
#include "slurm/protocol.h"

/* Longer than the chaperon gives srun to cancel its job. */
enum { GRACE_MS = 6000 };

/* A file in memory that the chaperon reads at each call. Its service owns the descriptor. */
static int updates = -1;

void slurm_prepare(Launch *launch)
{
    const ServiceSpec *chaperon = &launch->spec->chaperon;
    if (!chaperon->is_wanted)
        return;
    Service service = {
        .helper = "chaperon", .env = chaperon->env, .settings = chaperon->settings, .grace_ms = GRACE_MS};
    PUSH(&service.listeners, launch_listen(launch, SLURM_SOCKET_NAME));
    updates = memory_file("", 0);
    PUSH(&service.extras, updates);
    launch_add_service(launch, service);
}

bool slurm_update(const Buf *update)
{
    return updates < 0 || (fcntl(updates, F_SETFL, O_APPEND) == 0 && write_all(updates, update->data, update->size));
}
