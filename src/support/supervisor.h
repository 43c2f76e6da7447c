#pragma once

namespace syncprove {

/// Returns in a new child process, which does the program's work. The calling process passes interrupts on to it.
/// However the child ends, that process then stops all that the child started, deletes its scratch folders, and ends in
/// the same way. Call it before any thread starts. Throws InputError.
void continue_under_supervisor();

}  // namespace syncprove
