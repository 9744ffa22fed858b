// libs: -ldl
/*
 * cuda-kernel: runs a kernel on each GPU that CUDA offers, checks its result, and prints the card's PCI address.
 * It needs only the driver, which compiles the kernel. Status 2 means that there is no driver or no card.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "base/text.h"

enum { THREADS = 64, NO_GPU = 2, CUDA_ERROR_NO_DEVICE = 100 };

typedef unsigned long long DevicePointer;

/* squares[thread] = thread * thread */
static const char kernel[] = ".version 6.0\n"
                             ".target sm_50\n"
                             ".address_size 64\n"
                             ".visible .entry square(.param .u64 squares)\n"
                             "{\n"
                             "    .reg .u32 %n<3>;\n"
                             "    .reg .u64 %p<4>;\n"
                             "    ld.param.u64 %p0, [squares];\n"
                             "    cvta.to.global.u64 %p1, %p0;\n"
                             "    mov.u32 %n0, %tid.x;\n"
                             "    mul.lo.u32 %n1, %n0, %n0;\n"
                             "    mul.wide.u32 %p2, %n0, 4;\n"
                             "    add.u64 %p3, %p1, %p2;\n"
                             "    st.global.u32 [%p3], %n1;\n"
                             "    ret;\n"
                             "}\n";

static void *driver;

static void *function(const char *name)
{
    void *found = dlsym(driver, name);
    if (!found)
        die_with(1, "libcuda.so.1 has no %s", name);
    return found;
}

static void check(const char *name, int result)
{
    if (result == CUDA_ERROR_NO_DEVICE)
        die_with(NO_GPU, "%s finds no GPU", name);
    if (result)
        die_with(1, "%s failed with CUDA error %d", name, result);
}

/* CALL(name, (parameter types), arguments...) */
#define CALL(name, types, ...) check(#name, ((int(*) types)function(#name))(__VA_ARGS__))

static void run_on(int ordinal)
{
    int device;
    void *context, *module, *square;
    DevicePointer memory;
    unsigned squares[THREADS] = {0};
    char address[32] = "";
    CALL(cuDeviceGet, (int *, int), &device, ordinal);
    CALL(cuDeviceGetPCIBusId, (char *, int, int), address, sizeof address - 1, device);
    CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
    CALL(cuCtxSetCurrent, (void *), context);
    CALL(cuModuleLoadData, (void **, const void *), &module, kernel);
    CALL(cuModuleGetFunction, (void **, void *, const char *), &square, module, "square");
    CALL(cuMemAlloc_v2, (DevicePointer *, size_t), &memory, sizeof squares);
    CALL(cuLaunchKernel,
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **),
         square, 1, 1, 1, THREADS, 1, 1, 0, NULL, (void *[]){&memory}, NULL);
    CALL(cuMemcpyDtoH_v2, (void *, DevicePointer, size_t), squares, memory, sizeof squares);
    for (unsigned i = 0; i < THREADS; i++)
        if (squares[i] != i * i)
            die_with(1, "the kernel on %s gave %u as the square of %u", address, squares[i], i);
    printf("%s\n", address);
}

int main(void)
{
    int count = 0;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        die_with(NO_GPU, "there is no CUDA driver: %s", dlerror());
    CALL(cuInit, (unsigned), 0);
    CALL(cuDeviceGetCount, (int *), &count);
    check("cuDeviceGetCount", count ? 0 : CUDA_ERROR_NO_DEVICE);
    for (int ordinal = 0; ordinal < count; ordinal++)
        run_on(ordinal);
    return 0;
}
