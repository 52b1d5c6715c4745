// count_allocations SNAPSHOT JOINT...
//
// Prints how often `offer` allocates, which shows that counting works, and then how often `start` and
// `update` do, of the controller and of the force sensor.
#include <iostream>
#include <tuple>

#include "exercise.hpp"

namespace {
long allocations = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's own names for what is replaced here
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_realloc(void* ptr, std::size_t size);
void* __libc_calloc(std::size_t nmemb, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) { return ++allocations, __libc_malloc(size); }
void* realloc(void* ptr, std::size_t size) { return ++allocations, __libc_realloc(ptr, size); }
void* calloc(std::size_t nmemb, std::size_t size) { return ++allocations, __libc_calloc(nmemb, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) {
  return ++allocations, __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier)

using namespace probdyn;

namespace {

// The arm is pushed, a load is declared, and at last an effort dies. The sensor is tared on the way.
long allocations_in_contact(Snapshot snapshot) {
  snapshot.parameters.status.standing = Standing::checked;
  std::vector<State> states = untouched(snapshot, 1500);
  Controller controller(busy_settings(), snapshot);
  ForceSensor sensor("", 0.05, snapshot);
  controller.set_reflex({1, {0}, Reaction::back_off});
  long before = allocations;
  controller.start(states[0]);
  sensor.start(states[0]);
  bool has_hit = false;
  for (int step = 1; step < 1500; ++step) {
    State& state = states[step];
    if (step == 200) {
      sensor.tare();
    } else if (step == 1000) {
      before -= allocations;
      snapshot.parameters.status.declaration = 1;
      controller.offer(snapshot);
      sensor.offer(snapshot);
      before += allocations;
    }
    state.effort += step > 1300 ? kNothing : step > 100 ? 20 : 0;
    controller.update(state, sway(snapshot.arm, step * kPeriod), kPeriod);
    sensor.update(state, kPeriod);
    std::ignore = sensor.observer().wrench().local_std();
    has_hit =
        has_hit || controller.fault().cause == Cause::hit || controller.fault().cause == Cause::joint_hit;
  }
  if (!has_hit || sensor.fault().cause != Cause::effort_dead) {
    throw Refusal("the reflex or the search for dead efforts has not run");
  }
  return allocations - before;
}

}  // namespace

int main(int count, char** values) try {
  const Snapshot snapshot = read_snapshot(values[1], {values + 2, values + count});
  Controller controller(busy_settings(), snapshot);
  controller.set_reflex({1e9, {1e9}, Reaction::hold});  // these efforts are no arm's
  long elsewhere = 0;
  const long before = allocations;
  Motion now = sway(snapshot.arm, 0);
  // At first the arm heeds no command, and goes on though its reference stands.
  controller.start(reported(now));
  for (int step = 1; step < 1000; ++step) {
    controller.update(reported(sway(snapshot.arm, step * kPeriod)), at_rest(now.position), kPeriod);
  }
  if (controller.fault().cause != Cause::commands_late) {
    throw Refusal("the search for late commands has not run");
  }
  bool running = controller.start(reported(now));
  // It follows, takes a snapshot and a tool, loses its reference, is cleared, and at last loses its states.
  int step = 1;
  for (; running; ++step) {
    now = sway(snapshot.arm, step * kPeriod);
    Motion reference = now;
    if (step == 100) {
      elsewhere -= allocations;
      controller.offer(snapshot);
      controller.set_driver_tool({1, {0, 0, 0.1}, snapshot.arm.links.begin()->first});
      elsewhere += allocations;
    } else if (step == 400) {
      controller.clear_fault();
    } else if (step > 200 && step < 300) {
      reference.position *= kNothing;
    } else if (step > 700) {
      now.position += 1;
    }
    running =
        controller.update({now.position, now.velocity, controller.command().effort}, reference, kPeriod);
  }
  controller.braking().advance(now, false, kPeriod);
  const long in_real_time = allocations - before - elsewhere;
  const long in_contact = allocations_in_contact(snapshot);
  std::cout << elsewhere << ' ' << in_real_time + in_contact << ' ' << step << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
