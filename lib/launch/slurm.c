/* Registers the chaperon, which starts at the jail's first Slurm command. */
#include "launch/steps.h"
#include "slurm/protocol.h"

/* Longer than the chaperon gives srun to cancel its job. */
enum { GRACE_MS = 6000 };

void slurm_prepare(Launch *launch)
{
    const ServiceSpec *chaperon = &launch->spec->chaperon;
    if (!chaperon->is_wanted)
        return;
    Service service = {
        .helper = "chaperon", .env = chaperon->env, .settings = chaperon->settings, .grace_ms = GRACE_MS};
    PUSH(&service.listeners, launch_listen(launch, SLURM_SOCKET_NAME));
    launch_add_service(launch, service);
}
