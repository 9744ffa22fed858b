/* What the chaperon reads from a jail's socket. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "slurm/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    if (size > 32768 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return 0;
    write_all(ends[1], data, size);
    close(ends[1]);
    AUTO_FRAME Frame frame = {0};
    SlurmCall call = {0};
    if (frame_receive(ends[0], &frame, SLURM_FRAME_MAX, NO_DEADLINE))
        slurm_call_decode(frame.body.data, frame.body.size, &call);
    slurm_call_free(&call);
    for (bool more = true; more;) {
        AUTO_NOTE SlurmNote note;
        more = slurm_note_receive(ends[0], &note, NO_DEADLINE);
    }
    close(ends[0]);
    return 0;
}
