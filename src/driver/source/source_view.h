// The source files behind a workload, and a way to compile them with edits.
//
// Line information cannot say which instructions a statement became: compilers merge, copy and drop them. So a question
// about the source is asked by compiling it with marks, which are comments in inline assembly and go wherever their
// statement goes.
#pragma once

#include "driver/survey.h"
#include "project/mirror.h"
#include "source/sync_statements.h"

namespace syncprove::driver {

struct SourceFile {
  explicit SourceFile(std::filesystem::path canonical);
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  /// The outermost function on this line, or null.
  const source::Function* function_at(uint32_t line) const;

  const std::filesystem::path path;
  const std::string text;
  const source::Tokens tokens;
  const source::Outline outline;
};

/// By file of the view.
using SourceEdits = std::map<size_t, std::vector<source::Replacement>>;

/// The modules that some edits reach, compiled again.
struct SourceVariant {
  std::unique_ptr<project::Mirror> mirror;
  std::vector<std::unique_ptr<ptx::Program>> programs;
  std::vector<Job> kernels;  ///< By kernel of the view
};

/// A barrier or wait in the source, and the instructions that it became.
struct SyncStatement {
  size_t file = 0;
  source::Statement statement;
  std::optional<source::WaitCount> count;  ///< Nothing for a barrier
  uint32_t group_line = 0;                 ///< Its line, if it is spelt as the barrier of a group
  std::set<std::pair<const ptx::Program*, const ptx::Statement*>> copies;
  bool is_unfit = false;  ///< Somewhere it became anything but one such instruction
};

enum class Asserts : uint8_t { AsGiven, Switched };

class SourceView {
 public:
  /// Throws InputError if an input is not CUDA source.
  explicit SourceView(const Workload& workload);

  /// The file that line information names, if it may be edited.
  std::optional<size_t> file_named(const std::string& path) const;
  /// A hard link by which some input reads the same file.
  std::optional<std::filesystem::path> other_name_of(size_t file) const;
  bool is_selected(size_t kernel) const { return kernel < workload_.jobs.size(); }

  /// With `keeps_lines`, the edits move no line, so the PTX is made to name the original files. Throws InputError.
  SourceVariant build(const SourceEdits& edits, bool keeps_lines, Asserts asserts = Asserts::AsGiven) const;
  /// Whether `NDEBUG` may make a difference.
  bool has_asserts() const;

  /// Puts a pair of marks round each statement that looks like a wait, or with `barriers` also like a barrier.
  std::vector<SyncStatement> mark_sync_statements(bool barriers, SourceEdits& edits) const;

  std::vector<std::unique_ptr<SourceFile>> files;  ///< The project's own
  std::vector<Job> kernels;                        ///< The workload's jobs, and then its bystanders
  const unsigned jobs;

 private:
  const Workload& workload_;
  std::vector<std::set<std::filesystem::path>> includes_;  ///< By program
};

/// Adds the copies in this build. A statement that is unfit is left with none.
void find_copies(const SourceVariant& marked, std::vector<SyncStatement>& statements);

/// An inline-assembly statement that leaves `instruction` and a mark in the PTX.
std::string mark(std::string_view name, size_t number, std::string_view instruction = {});

/// The offsets of the marks with this name, each with its number.
std::vector<std::pair<size_t, size_t>> find_marks(std::string_view ptx, std::string_view name);

/// The function whose body holds this offset, and its first statement from there on.
std::pair<const ptx::Function*, const ptx::Statement*> statement_after(const ptx::Module& module, size_t offset);

}  // namespace syncprove::driver
