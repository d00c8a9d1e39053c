/* The thread pool. It is our own because a second OpenMP runtime clashes with TensorFlow's and torch's. */
#include "runtime.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* A thread is woken only for at least this much work. */
#define NANOSECONDS_PER_THREAD 15e3
/* An idle worker stays awake this long, which bridges the gap between calls in a row. */
#define SPIN_NANOSECONDS 100e3

static atomic_int thread_limit = 1;

/* The caller offers seats, and waits only for the workers that took one: never for one that is slow to wake. */
static struct {
    atomic_bool busy;
    int workers;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_int sleepers;

    task_function *run;
    void *context;
    int64_t count;
    fenv_t environment;
    _Alignas(CACHE_LINE) atomic_int seats;
    _Alignas(CACHE_LINE) _Atomic int64_t finished;
    _Alignas(CACHE_LINE) _Atomic int64_t next_task;
} pool;

/* Also run in the child of a fork, which has none of the parent's threads. */
static void reset_pool(void) {
    memset(&pool, 0, sizeof pool);
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.wake, NULL);
}

__attribute__((constructor)) static void start(void) {
    reset_pool();
    pthread_atfork(NULL, NULL, reset_pool);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

INLINE void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* It spins, because yielding would hand a busy machine's processor to another process for a whole time slice. */
bool wait_briefly(const _Atomic int64_t *counter, int64_t value) {
    if (*counter >= value) return true;
    for (double since = now(); *counter < value; relax())
        if (now() - since > SPIN_NANOSECONDS) return false;
    return true;
}

static void run_tasks(int thread) {
    for (int64_t task; (task = atomic_fetch_add(&pool.next_task, 1)) < pool.count;)
        pool.run(pool.context, task, thread);
}

static int take_seat(void) {
    for (double idle_since = now();;) {
        int seat = pool.seats;
        if (seat > 0) {
            if (atomic_compare_exchange_weak(&pool.seats, &seat, seat - 1)) return seat;
        } else if (now() - idle_since < SPIN_NANOSECONDS) {
            relax();
        } else {
            pthread_mutex_lock(&pool.lock);
            pool.sleepers++;
            if (pool.seats == 0) pthread_cond_wait(&pool.wake, &pool.lock);
            pool.sleepers--;
            pthread_mutex_unlock(&pool.lock);
            idle_since = now();
        }
    }
}

static void *work(void *unused) {
    for (;;) {
        int thread = take_seat();
        fesetenv(&pool.environment); /* round and flush as the caller does, so that the thread cannot matter */
        run_tasks(thread);
        pool.finished++;
    }
    return unused;
}

/* Workers block every signal, which leaves Ctrl-C to Python. If none can start, the caller does the work. */
static void hire(int workers) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (pthread_t worker; pool.workers < workers && pthread_create(&worker, NULL, work, NULL) == 0; pool.workers++)
        pthread_detach(worker);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void parallel_for(int64_t count, int threads, task_function *run, void *context) {
    int helpers = (int)smaller(threads, count) - 1;
    if (helpers <= 0 || atomic_exchange(&pool.busy, true)) {
        for (int64_t task = 0; task < count; task++) run(context, task, 0);
        return;
    }
    if (pool.workers < helpers) hire(helpers);
    pool.run = run;
    pool.context = context;
    pool.count = count;
    fegetenv(&pool.environment);
    pool.next_task = 0;
    pool.finished = 0;
    pool.seats = helpers;
    if (pool.sleepers > 0) {
        pthread_mutex_lock(&pool.lock);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.lock);
    }
    run_tasks(0);
    int joined = helpers - atomic_exchange(&pool.seats, 0);
    while (!wait_briefly(&pool.finished, joined)) sched_yield();
    pool.busy = false;
}

int threads_for(double nanoseconds) {
    double worthwhile = nanoseconds / NANOSECONDS_PER_THREAD;
    int limit = thread_limit;
    return worthwhile >= limit ? limit : worthwhile >= 1 ? (int)worthwhile : 1;
}

void *allocate(int64_t count, int64_t size) {
    int64_t bytes;
    void *memory;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes < 0) return NULL;
    return posix_memalign(&memory, CACHE_LINE, (size_t)larger(bytes, 1)) == 0 ? memory : NULL;
}

/* Not part of the calling convention: the C backend calls it when it opens. */
OPCONFORM_EXPORT void set_thread_limit(int threads) { thread_limit = threads; }

const opconform_description *opconform_describe(void) {
    static const opconform_description description = {OPCONFORM_ABI_VERSION, NULL, "stream"};
    return &description;
}
