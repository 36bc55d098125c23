// Q4_0 and Q8_0, whose blocks have 32 values and a scale each. Other kinds are converted to Q8_0, a panel at a time.
#include "panels.h"

typedef struct { int32_t fours[8], offset; float scale; } Activations;
typedef struct { Whole fours[8][SIDES]; Floats scale[SIDES]; } Weights;  // unsigned

INLINE void quantise(const float *values, Activations *out, int zero) {
    const float most = largest(values, BLOCK);
    const __v8si sum = (__v8si)_mm256_madd_epi16(round_block(values, most, out->fours), _mm256_set1_epi16(1));
    out->offset = -zero * (sum[0] + sum[1] + sum[2] + sum[3] + sum[4] + sum[5] + sum[6] + sum[7]);
    out->scale = most / 127;
}

INLINE void unpack(const char *block, size_t stride, int bits, Weights *out) {
    UNROLLED(side, SIDES) {
        const char *first = block + side * LANES * stride;
        Whole turned[8];
        turn(first, stride, turned);
        out->scale[side] = low_halves(turned[0]);
        turn(first + 2, stride, turned);
        if (bits == 8) turn(first + 18, stride, turned + 4);
        UNROLLED(i, 8) {
            if (bits == 8) out->fours[i][side] = turned[i] ^ OP(set1_epi8)(-128);
            else out->fours[i][side] = OP(srli_epi16)(turned[i % 4], i / 4 * 4) & OP(set1_epi8)(15);
        }
    }
}

INLINE void add_block(const Weights *weights, const Activations *in, int tokens, int bits, Floats sums[][SIDES]) {
    Whole dots[TOKENS][SIDES];
#ifdef ADD_PRODUCTS
    EACH_DOT dots[t][side] = OP(set1_epi32)(in[t].offset);
    UNROLLED(i, 8) EACH_DOT {
        Whole dot = dots[t][side];
        ADD_PRODUCTS(dot, weights->fours[i][side], OP(set1_epi32)(in[t].fours[i]));
        dots[t][side] = dot;
    }
#else
    // Sums of 16 bits hold a block's products only for four bits of a weight at a time.
    // The assembly fixes the order of the work. GCC's own needs more registers than there are.
    UNROLLED(half, bits / 4) {
        Whole narrow[TOKENS][SIDES];
        UNROLLED(i, 8) {
            Whole four[SIDES];
            UNROLLED(side, SIDES) {
                four[side] = weights->fours[i][side];
                if (bits == 8) four[side] = OP(srli_epi16)(four[side], 4 * half) & OP(set1_epi8)(15);
                __asm__ volatile("" : "+v"(four[side]));
            }
            EACH_DOT {
                Whole products = OP(maddubs_epi16)(four[side], OP(set1_epi32)(in[t].fours[i]));
                Whole sum = i ? narrow[t][side] : products;
                if (i) __asm__ volatile("vpaddw %1, %0, %0" : "+v"(sum) : "v"(products));
                narrow[t][side] = sum;
            }
        }
        EACH_DOT dots[t][side] = OP(add_epi32)(half ? dots[t][side] : OP(set1_epi32)(in[t].offset),
                                               OP(madd_epi16)(narrow[t][side], OP(set1_epi16)(half ? 16 : 1)));
        __asm__ volatile("" ::: "memory");
    }
#endif
    EACH_DOT sums[t][side] =
        OP(fmadd_ps)(OP(cvtepi32_ps)(dots[t][side]), weights->scale[side] * in[t].scale, sums[t][side]);
}

// A few tokens wait on memory, so each block is used as it is unpacked, while the next rows are fetched.
INLINE void stream_rows(const Tensor *out, int64_t row, const char *next, const Activations *in, int tokens, int bits) {
    const Tensor *matrix = out->source[0];
    const size_t stride = matrix->stride[1], bytes = 2 + 4 * bits;
    Floats sums[TOKENS][SIDES] = {0};
    EACH(b, matrix->size[0] / BLOCK) {
        UNROLLED(line, ROWS * bytes / 64 + (LANES == 8)) __builtin_prefetch(next + b * ROWS * bytes + 64 * line, 0, 2);
        Weights weights;
        unpack(matrix->data + row * stride + b * bytes, stride, bits, &weights);
        add_block(&weights, in + b * TOKENS, tokens, bits, sums);
    }
    EACH(t, LEAST(tokens, out->size[1])) memcpy(out->data + t * out->stride[1] + 4 * row, sums[t], sizeof sums[t]);
}

INLINE void panel_rows(const Tensor *out, int64_t row, const char *next, const Activations *in, int bits) {
    const Tensor *matrix = out->source[0];
    const Kind *kind = ggml_get_type_traits(matrix->type);
    const int64_t blocks = matrix->size[0] / BLOCK, bytes = 2 + 4 * bits, tokens = out->size[1];
    for (int64_t start = 0; start < blocks; start += DEPTH) {
        const int64_t depth = LEAST(DEPTH, blocks - start);
        size_t stride = matrix->stride[1];
        const char *first = matrix->data + row * stride + start * BLOCK / kind->block_size * kind->block_bytes;
        char converted[ROWS][DEPTH * 34];
        if (matrix->type != Q4_0 && matrix->type != Q8_0) {
            float values[DEPTH * BLOCK];
            EACH(r, ROWS) {
                kind->to_floats(first + r * stride, values, depth * BLOCK);
                quantize_row_q8_0(values, converted[r], depth * BLOCK);
            }
            first = converted[0], stride = sizeof converted[0];
        }
        Weights panel[DEPTH];
        EACH(b, depth) unpack(first + b * bytes, stride, bits, panel + b);
        const int64_t lines = PARTS(ROWS * matrix->stride[1] / 64, blocks * PARTS(tokens, AT_ONCE));
        for (int64_t token = 0; token < tokens; token += AT_ONCE) {
            const int64_t live = LEAST(AT_ONCE, tokens - token);
            char *result = out->data + token * out->stride[1] + 4 * row;
            Floats kept[AT_ONCE][SIDES] = {0}, sums[AT_ONCE][SIDES];
            if (start) EACH(t, live) memcpy(kept[t], result + t * out->stride[1], sizeof kept[t]);
            UNROLLED(t, AT_ONCE) UNROLLED(side, SIDES) sums[t][side] = kept[t][side];
            EACH(b, depth) {
                EACH(line, lines) __builtin_prefetch(next += 64, 0, 2);
                add_block(panel + b, in + token * blocks + (start + b) * AT_ONCE, AT_ONCE, bits, sums);
            }
            UNROLLED(t, AT_ONCE) UNROLLED(side, SIDES) kept[t][side] = sums[t][side];
            EACH(t, live) memcpy(result + t * out->stride[1], kept[t], sizeof kept[t]);
        }
    }
}

INLINE void multiply_blocks(const Thread *thread, const Tensor *out, Job *job, int bits) {
    const Tensor *matrix = out->source[0], *values = out->source[1];
    const int64_t tokens = out->size[1], group = tokens <= TOKENS ? TOKENS : AT_ONCE;  // whose blocks lie together
    const int64_t blocks = values->size[0] / BLOCK, share = PARTS(blocks, thread->count);
    const int64_t start = share * thread->number;
    Activations *in = (Activations *)job->activations;
    EACH(t, PARTS(tokens, group) * group) for (int64_t b = start; b < LEAST(blocks, start + share); b++) {
        Activations *block = in + (t - t % group) * blocks + b * group + t % group;
        if (t >= tokens) *block = (Activations){0};
        else quantise((float *)(values->data + t * values->stride[1]) + b * BLOCK, block, bits == 4 ? 8 : 128);
    }
    ggml_barrier(thread->pool);
    for (int64_t row = atomic_fetch_add(&job->next_row, ROWS), following; row < out->size[0]; row = following) {
        following = atomic_fetch_add(&job->next_row, ROWS);
        const char *next = matrix->data + following * matrix->stride[1];
        if (tokens == 1) stream_rows(out, row, next, in, 1, bits);
        else if (tokens <= 3) stream_rows(out, row, next, in, 3, bits);
        else if (tokens <= TOKENS) stream_rows(out, row, next, in, TOKENS, bits);
        else panel_rows(out, row, next, in, bits);
    }
}

void multiply_q4_0(const Thread *thread, const Tensor *out, Job *job) { multiply_blocks(thread, out, job, 4); }
void multiply_q8_0(const Thread *thread, const Tensor *out, Job *job) { multiply_blocks(thread, out, job, 8); }
