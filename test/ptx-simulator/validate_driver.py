"""Uses and misuses the driver API, and prints as JSON what each call answered.

It expects two devices of 1 MiB each.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from ctypes import addressof, byref, c_float, c_int, c_size_t, c_void_p

import numpy as np
from driver import (
    MAX_DYNAMIC_SHARED_BYTES,
    call,
    call_for_status,
    create,
    host,
    load,
    reset_context,
)

PTX = """
.version 7.0
.target sm_80
.address_size 64
.entry idle() .maxntid 256 { ret; }
.entry fail() { trap; }
.entry poll(.param .u64 flags) {
  .reg .b64 %at; .reg .b32 %flag; .reg .pred %clear;
  ld.param.u64 %at, [flags];
  st.volatile.global.u32 [%at+4], 1;
again:
  ld.volatile.global.u32 %flag, [%at];
  setp.eq.u32 %clear, %flag, 0;
  @%clear bra again;
}
"""


def function(name):
    return create("cuModuleGetFunction", load(PTX), name.encode())


def start(kernel, grid=(1, 1, 1), block=(1, 1, 1), shared=0, stream=None, arguments=None):
    return call_for_status("cuLaunchKernel", kernel, *grid, *block, shared, stream, arguments, None)


def allocate(size):
    return create("cuMemAlloc_v2", c_size_t(size))


def try_allocate(size):
    return call_for_status("cuMemAlloc_v2", byref(c_void_p()), c_size_t(size))


def download(address, count, dtype):
    array = np.zeros(count, dtype)
    call("cuMemcpyDtoH_v2", host(array), address, c_size_t(array.nbytes))
    return array.tolist()


def contexts():
    kernel, count = function("idle"), c_int()
    call("cuDeviceGetCount", byref(count))
    with ThreadPoolExecutor() as pool:
        on_another_thread = pool.submit(try_allocate, 4).result()
    call("cuCtxPushCurrent_v2", create("cuDevicePrimaryCtxRetain", 1))
    on_another_device = start(kernel)
    call("cuDevicePrimaryCtxRelease_v2", 1)
    after_release = try_allocate(4)
    call("cuCtxPopCurrent_v2", None)
    return {
        "devices": count.value,
        "thirdDevice": call_for_status("cuDeviceGet", byref(c_int()), 2),
        "onAnotherThread": on_another_thread,
        "onAnotherDevice": on_another_device,
        "afterRelease": after_release,
        "afterPop": start(kernel),
    }


def memory():
    large_buffer = allocate(1_000_000)
    return {
        "fresh": download(large_buffer, 2, np.uint16),
        "whenFull": try_allocate(100_000),
        "overrun": call_for_status("cuMemsetD8_v2", large_buffer, 0, c_size_t(1_000_001)),
        "free": call_for_status("cuMemFree_v2", large_buffer),
        "freeAgain": call_for_status("cuMemFree_v2", large_buffer),
        "afterFree": try_allocate(100_000),
    }


def copies():
    source, packed, moved = np.arange(12, dtype=np.uint8), allocate(6), allocate(6)
    # CUDA_MEMCPY2D: x, y, kind, host, device, array and pitch of each side, then width and height.
    from_host, to_device = [1, 1, 1, source.ctypes.data, 0, 0, 4], [0, 0, 2, 0, packed.value, 0, 3]
    call("cuMemsetD16_v2", packed, 0x0909, c_size_t(3))
    call("cuMemcpy2D_v2", (c_size_t * 16)(*from_host, *to_device, 2, 2))
    call("cuMemcpyDtoDAsync_v2", moved, packed, c_size_t(6), create("cuStreamCreate", 0))
    return download(moved, 6, np.uint8)


def limits():
    kernel = function("idle")

    def opt_in(size):
        return call_for_status("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_BYTES, size)

    return {
        "accepted": [
            start(kernel, grid=(1, 65535, 1)),
            start(kernel, block=(16, 16, 1), shared=48 << 10),
        ],
        "refused": [
            start(kernel, grid=(1, 65536, 1)),
            start(kernel, grid=(0, 1, 1)),
            start(kernel, block=(1, 1, 65)),
            start(kernel, block=(257, 1, 1)),
            start(kernel, shared=(48 << 10) + 1),
            opt_in((163 << 10) + 1),
        ],
        "optedIn": [opt_in(163 << 10), start(kernel, shared=163 << 10)],
    }


def handles():
    module, stream, event = load(PTX), create("cuStreamCreate", 0), create("cuEventCreate", 0)
    kernel = create("cuModuleGetFunction", module, b"idle")
    missing = call_for_status("cuModuleGetFunction", byref(c_void_p()), module, b"absent")
    call("cuStreamDestroy_v2", stream)
    stale = [start(kernel, stream=stream)]
    call("cuModuleUnload", module)
    stale += [start(kernel), call_for_status("cuEventElapsedTime", byref(c_float()), event, event)]
    return {"missing": missing, "stale": stale}


def sticky():
    statuses = [start(function("fail")), call_for_status("cuCtxSynchronize"), try_allocate(4)]
    reset_context()
    return [*statuses, try_allocate(4)]


def polling():
    kernel, flags, stream = function("poll"), allocate(8), create("cuStreamCreate", 1)
    context, seen = create("cuCtxGetCurrent"), np.zeros(2, np.uint32)
    call("cuMemsetD32_v2", flags, 0, c_size_t(2))

    def release_once_running():
        call("cuCtxSetCurrent", context)
        while not seen[1]:
            call("cuMemcpyDtoHAsync_v2", host(seen), flags, c_size_t(8), stream)
            call("cuStreamSynchronize", stream)
        call("cuMemsetD32Async", flags, 7, c_size_t(1), stream)

    with ThreadPoolExecutor() as pool:
        pool.submit(release_once_running)
        start(kernel, arguments=(c_void_p * 1)(addressof(flags)))
    return download(flags, 2, np.uint32)


answers = {"beforeInit": try_allocate(4), "init": call_for_status("cuInit", 0)}
if answers["init"] == "CUDA_SUCCESS":
    for scenario in (contexts, memory, copies, limits, handles, sticky, polling):
        reset_context()
        answers[scenario.__name__] = scenario()
print(json.dumps(answers))
