// Quantised weights times activations. Weights are read as the file has them, so they can stay mapped.
// Each sum is taken in one order, whatever the batch, the threads or the instructions.
#include "panels.h"

enum { WORTH_CONVERTING = 24, MOST_TOKENS = 2048 };

atomic_long thinkact_operations;
uint64_t thinkact_left_to_engine[2];  // a bit for each kind of weights, with few tokens and with many

static bool suits(const Thread *thread, const Tensor *out) {
    const Tensor *matrix = out->source[0], *in = out->source[1];
    const Kind *kind = ggml_get_type_traits(matrix->type);
    const bool convertible = kind->quantised && kind->to_floats && kind->block_size % BLOCK == 0 &&
                             DEPTH * BLOCK % kind->block_size == 0 && out->size[1] >= WORTH_CONVERTING;
    const bool known = matrix->type == Q4_0 || matrix->type == Q8_0 || matrix->type == Q4_K || matrix->type == Q6_K;
    const bool slower = thinkact_left_to_engine[out->size[1] >= WORTH_CONVERTING] >> LEAST(matrix->type, 63) & 1;
    return (known || convertible) && !slower && in->type == F32 && in->size[1] <= MOST_TOKENS &&
           in->size[2] * in->size[3] == 1 && out->size[0] % ROWS == 0 && !out->settings[1].whole &&
           thread->shared_size >= sizeof(Job *);
}

// The first thread's room for the activations, which all the threads share.
static Job *new_job(size_t bytes) {
    static _Thread_local Job *job;
    static _Thread_local size_t room;
    if (bytes > room) {
        free(job);
        job = malloc(sizeof *job + bytes);
        room = job ? bytes : 0;
    }
    if (job) job->next_row = 0, thinkact_operations++;
    return job;
}

void ggml_compute_forward_mul_mat(const Thread *thread, Tensor *out) {
    if (!suits(thread, out)) LEAVE_TO_ENGINE(thread, out);
    const Tensor *in = out->source[1];
    const size_t bytes = 2 * in->size[0] * (in->size[1] + TOKENS);  // enough for either form
    if (thread->number == 0) *(Job **)thread->shared = new_job(bytes);
    ggml_barrier(thread->pool);
    Job *job = *(Job **)thread->shared;
    if (!job) {
        ggml_barrier(thread->pool);  // the engine will write over the pointer
        LEAVE_TO_ENGINE(thread, out);
    }
    const int type = out->source[0]->type;
    if (type == Q4_K || type == Q6_K) (type == Q4_K ? multiply_q4_k : multiply_q6_k)(thread, out, job);
    else (type == Q4_0 ? multiply_q4_0 : multiply_q8_0)(thread, out, job);
}
