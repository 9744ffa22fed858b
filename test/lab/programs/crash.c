/* Dies of SIGSEGV, also as the init of a PID namespace, which ignores a signal that it sends itself. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

int main(void)
{
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return prctl(PR_SET_DUMPABLE, 0) < 0 || *page;
}
