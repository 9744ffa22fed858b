#include "base/cpu.h"

CpuHint cpu_hint_begin(pid_t pid)
{
    CpuHint hint = {.pid = pid};
    const int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof hint.allowed, &hint.allowed) < 0)
        return hint;
    cpu_set_t others = hint.allowed;
    CPU_CLR((size_t)here, &others);
    hint.is_active = sched_setaffinity(pid, sizeof others, &others) == 0;
    return hint;
}

void cpu_hint_end(const CpuHint *hint)
{
    if (hint->is_active)
        (void)sched_setaffinity(hint->pid, sizeof hint->allowed, &hint->allowed);
}
