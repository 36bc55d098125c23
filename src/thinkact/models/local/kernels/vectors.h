// The widest vectors that this processor has, and the little of ggml that the kernels must know.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <immintrin.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512BW__)
#define LANES 16
#define OP(name) _mm512_##name
typedef __m512i Whole;
typedef __m256i Halves;
#define EVERY_QUARTER _mm512_broadcast_i32x4
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define LANES 8
#define OP(name) _mm256_##name
typedef __m256i Whole;
typedef __m128i Halves;
#define EVERY_QUARTER(quarter) _mm256_set_m128i(quarter, quarter)
#else
#error "The kernels need AVX2."
#endif

#define INLINE static inline __attribute__((always_inline))
#define EACH(i, count) for (int64_t i = 0; i < (count); i++)
#define UNROLLED(i, count) _Pragma("GCC unroll 64") for (int i = 0; i < (count); i++)
#define ROLLED(i, count) _Pragma("GCC unroll 1") for (int i = 0; i < (count); i++)
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define PARTS(count, size) (((count) + (size) - 1) / (size))

typedef float Floats __attribute__((vector_size(4 * LANES)));

INLINE Floats widened(const void *halves) {
    Halves loaded;
    memcpy(&loaded, halves, sizeof loaded);
    return OP(cvtph_ps)(loaded);
}

// A change in these layouts fails the check that follows each build, and the kernels are then not used.
enum { F32 = 0, F16 = 1, Q4_0 = 2, Q8_0 = 8, Q4_K = 12, Q6_K = 14 };

typedef struct Tensor {
    int type;
    void *buffer;
    int64_t size[4];
    size_t stride[4];
    int op;
    union { int32_t whole; float real; } settings[16];
    int32_t flags;
    struct Tensor *source[10], *view_of;
    size_t view_offset;
    char *data;
} Tensor;

typedef struct {
    int number, count;
    size_t shared_size;
    void *shared, *pool;
} Thread;

typedef struct {
    const char *name;
    int64_t block_size, interleave;
    size_t block_bytes;
    bool quantised;
    void (*to_floats)(const void *, float *, int64_t);
} Kind;

void ggml_barrier(void *pool);
const Kind *ggml_get_type_traits(int type);
void quantize_row_q8_0(const float *values, void *blocks, int64_t count);

// The engine's own function of this name, for whatever a kernel does not take.
#define LEAVE_TO_ENGINE(thread, out)                                   \
    do {                                                               \
        static void (*_Atomic own)(const Thread *, Tensor *);          \
        if (!own) own = dlsym(RTLD_NEXT, __func__);                    \
        return own(thread, out);                                       \
    } while (0)

extern atomic_long thinkact_operations;  // taken so far, which shows that the engine calls the kernels
