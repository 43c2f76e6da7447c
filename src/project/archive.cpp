#include "project/archive.h"

namespace syncprove::project {

void Archive::move_bytes(void* data, size_t size) {
  char* raw = static_cast<char*>(data);
  reads_ ? void(at_ += bytes_.copy(raw, size, at_)) : void(bytes_.append(raw, size));
}

void Archive::move(std::string& text) {
  std::string stored = roots_.hide(text);
  size_t size = stored.size();
  move(size);
  stored.resize(size);
  move_bytes(stored.data(), size);
  if (reads_) text = roots_.reveal(stored);
}

void Archive::move(std::filesystem::path& path) {
  std::string text = path;
  move(text);
  path = text;
}

void transfer(Archive& archive, values::Boxes& x) { archive(x.by_map, x.others); }
void transfer(Archive& archive, witness::Inputs& x) {
  archive(x.block, x.grid, x.block_index, x.arguments, x.fill, x.cluster, x.boxes, x.dynamic_shared_bytes, x.blocks);
}
void transfer(Archive& archive, diagnose::Frame& x) { archive(x.file, x.line, x.column); }
void transfer(Archive& archive, diagnose::Location& x) { archive(x.input_line, x.frames, x.label); }
void transfer(Archive& archive, diagnose::Witness& x) { archive(x.inputs, x.threads, x.blocks); }
void transfer(Archive& archive, diagnose::Finding& x) {
  archive(x.rule, x.message, x.locations, x.notes, x.help, x.variable, x.severity, x.is_advice, x.is_allowable,
          x.witness, x.folded);
}
void transfer(Archive& archive, diagnose::KernelReport& x) {
  archive(x.name, x.display_name, x.file, x.shapes, x.shape_is_guess, x.verdict, x.properties, x.assumptions,
          x.unproved, x.unproved_global, x.proved_if, x.findings, x.family_rests_on_arrays, x.is_stub);
}

void transfer(Archive& archive, edit::SyncNote& x) {
  archive(x.kind, x.status, x.location, x.reason, x.accesses, x.count, x.loosest_count, x.meaning);
}
void transfer(Archive& archive, witness::PipelineTrace::Step& x) {
  archive(x.wait, x.newest_landed, x.filled, x.in_flight, x.read);
}
void transfer(Archive& archive, edit::Timeline& x) {
  archive(x.trace.steps, x.trace.stage_of_tile, x.trace.stages, x.trace.groups_per_tile, x.waits);
}
void transfer(Archive& archive, edit::RoleMap::Action& x) {
  archive(x.kind, x.variable, x.ring, x.threads, x.reaches_peers, x.locations);
}
void transfer(Archive& archive, edit::RoleMap::Role& x) { archive(x.threads, x.actions); }
void transfer(Archive& archive, edit::RoleMap::Ring& x) {
  archive(x.kind, x.variable, x.slots, x.count, x.bytes, x.arriving, x.waiting);
}
void transfer(Archive& archive, edit::RoleMap& x) { archive(x.roles, x.rings, x.is_partial); }
void transfer(Archive& archive, edit::Explanation& x) { archive(x.notes, x.timeline, x.roles, x.summary); }
void transfer(Archive& archive, report::Footprint& x) {
  archive(x.of_access[0], x.of_access[1], x.threads, x.blocks, x.collision);
}

/// What `check` and `explain` find out. The other fields are filled in later, by the process that receives it.
void transfer(Archive& archive, report::Entry& x) {
  archive(x.kernel, x.explanation, x.input_lines, x.target, x.definition, x.footprints, x.dump);
}
void transfer(Archive& archive, report::Unchecked& x) { archive(x.file, x.target, x.kernel, x.reason); }
void transfer(Archive& archive, Compilation& x) {
  archive(x.source, x.target, x.folder, x.variables, x.steps, x.toolkit, x.version);
}
void transfer(Archive& archive, OwnPart& x) { archive(x.text, x.files); }

}  // namespace syncprove::project
