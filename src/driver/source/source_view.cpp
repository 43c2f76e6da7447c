#include "driver/source/source_view.h"

#include <fmt/core.h>

#include "ptx/parser.h"
#include "source/declarations.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/parallel.h"

namespace syncprove::driver {
namespace {

namespace fs = std::filesystem;

fs::path canonical_or_empty(const fs::path& path) {
  std::error_code absent;
  return fs::canonical(path, absent);
}

bool is_under(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

/// The repository that holds a source file, or else its own folder.
fs::path project_of(const fs::path& source) {
  std::error_code absent;
  for (fs::path at = source.parent_path(); at != at.parent_path(); at = at.parent_path()) {
    if (fs::exists(at / ".git", absent)) return at;
  }
  return source.parent_path();
}

/// The symbols of kernels that are private to a file hold a hash of the file.
bool is_same_kernel(const ptx::Function& a, const ptx::Function& b) {
  return demangle(std::string(a.name)) == demangle(std::string(b.name));
}

bool is_barrier(const ptx::Statement& statement) { return statement.text.starts_with("bar"); }

/// The one barrier or wait between a pair of marks, if no jump leads in or out.
const ptx::Statement* only_sync(const ptx::Module& module, size_t begin, size_t end, bool is_wait) {
  const auto [function, first] = statement_after(module, begin);
  const ptx::Statement* found = nullptr;
  for (const ptx::Statement* at = first; at != nullptr && at <= &function->body.back() && at->span.begin < end; ++at) {
    if (at->kind == ptx::Statement::Kind::Label || at->text.starts_with("br") || at->text.starts_with("call"))
      return nullptr;
    if (is_wait ? at->text.find(".wait_") == std::string_view::npos : !is_barrier(*at)) continue;
    if (found != nullptr) return nullptr;
    found = at;
  }
  return found;
}

/// Whether the statement on this line calls the library itself, and not a method of the user's that may do more.
bool calls_cooperative_groups(const ptx::Module& module, const ptx::Statement& barrier, uint32_t line) {
  bool in_groups = false;
  for (int32_t at = barrier.source_line; at >= 0 && module.files.contains(module.lines[at].file);
       at = module.lines[at].inlined_at) {
    const diagnose::Frame frame{module.files.at(module.lines[at].file)};
    if (!frame.is_library()) return in_groups && module.lines[at].line == line;
    in_groups = frame.file.find("cooperative_groups") != std::string::npos;
  }
  return false;
}

/// Whether the file gives the name no meaning but that of a wrapped barrier.
bool only_wraps(const SourceFile& file, std::string_view name) {
  const source::Tokens& tokens = file.tokens;
  const bool wraps_here = source::barrier_wrappers(tokens, file.outline).contains(name);
  for (const source::Token& directive : tokens.directives()) {
    const source::Tokens words(directive.text.substr(1));
    if (words[1] == name && (words[0] != "define" || !wraps_here)) return false;
  }
  std::set<size_t> understood;
  for (const source::Function& function : file.outline.functions) {
    if (wraps_here) understood.insert(function.head.end - 3);
  }
  for (const source::Statement& statement : file.outline.statements) {
    if (source::barrier_spelling(tokens, statement.tokens, {name}) == source::BarrierSpelling::Plain)
      understood.insert(statement.tokens.first);
  }
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == name && !understood.contains(at)) return false;
  }
  return true;
}

}  // namespace

SourceFile::SourceFile(fs::path canonical)
    : path(std::move(canonical)), text(read_file(path)), tokens(text), outline(tokens) {}

const source::Function* SourceFile::function_at(uint32_t line) const {
  const auto found =
      std::find_if(outline.functions.begin(), outline.functions.end(), [&](const source::Function& function) {
        return tokens[function.head.first].line <= line && line <= tokens[function.body.end - 1].line;
      });
  return found == outline.functions.end() ? nullptr : &*found;
}

SourceView::SourceView(const Workload& workload)
    : kernels(workload.jobs), jobs(workload.settings.jobs), workload_(workload) {
  kernels.insert(kernels.end(), workload.bystanders.begin(), workload.bystanders.end());
  std::set<fs::path> editable, mains;
  for (const auto& module : workload.modules) {
    const Origin* origin = &module->origin;
    if (!origin->compilation)
      throw InputError(fmt::format("`--diff` and `--write` edit CUDA source, which {} is not", origin->path));
    const fs::path main = fs::canonical(origin->compilation->source_path()), root = project_of(main);
    std::set<fs::path>& included = includes_.emplace_back(std::set{main});
    editable.insert(*mains.insert(main).first);
    for (const std::string& name : origin->own->files) {
      const fs::path path = canonical_or_empty(origin->compilation->folder / name);
      std::error_code absent;
      if (!fs::is_regular_file(path, absent)) continue;
      included.insert(path);
      const bool is_ours = is_under(path, root) || is_under(path, fs::current_path()) ||
                           (!origin->config->folder.empty() && is_under(path, origin->config->folder));
      if (is_ours && !diagnose::Frame{path}.is_library() && !origin->config->excludes(path)) editable.insert(path);
    }
  }
  // An edit would reach kernels there that nobody has looked at.
  for (const Input& input : find_left_out(workload.inputs)) {
    const auto read = files_read_by(input);
    std::erase_if(editable, [&](const fs::path& path) { return read ? read->contains(path) : !mains.contains(path); });
  }
  for (const fs::path& path : editable) files.push_back(std::make_unique<SourceFile>(path));
}

std::optional<size_t> SourceView::file_named(const std::string& path) const {
  const fs::path wanted = canonical_or_empty(path);
  const auto found = std::find_if(files.begin(), files.end(), [&](const auto& file) { return file->path == wanted; });
  return found == files.end() ? std::nullopt : std::optional<size_t>(found - files.begin());
}

std::optional<fs::path> SourceView::other_name_of(size_t file) const {
  for (const std::set<fs::path>& included : includes_) {
    for (const fs::path& path : included) {
      std::error_code absent;
      if (path != files[file]->path && fs::equivalent(path, files[file]->path, absent)) return path;
    }
  }
  return std::nullopt;
}

bool SourceView::has_asserts() const {
  const auto mentions = [](const auto& file) {
    const source::Tokens& tokens = file->tokens;
    const auto in_macro = [](const source::Token& one) {
      const source::Tokens words(one.text.substr(1));
      return words[0] == "define" && one.text.find("assert") != std::string_view::npos;
    };
    return std::ranges::count(source::names_in(tokens, {0, tokens.size()}), "assert") > 0 ||
           file->text.find("NDEBUG") != std::string::npos || std::ranges::any_of(tokens.directives(), in_macro);
  };
  // A library's asserts show only where they are compiled in. Where they are not, no proof can rest on them.
  const auto calls = [](const auto& module) {
    return module->program.module().text->find("__assertfail") != std::string::npos;
  };
  return std::ranges::any_of(files, mentions) || std::ranges::any_of(workload_.modules, calls);
}

SourceVariant SourceView::build(const SourceEdits& edits, bool keeps_lines, Asserts asserts) const {
  std::map<fs::path, std::string> texts;
  for (const auto& [file, replacements] : edits)
    texts[files[file]->path] = source::apply(files[file]->text, replacements);
  std::vector<fs::path> neighbours;
  for (size_t i = 0; i < includes_.size(); ++i) {
    const std::vector<fs::path> searched = project::include_paths(*workload_.modules[i]->origin.compilation);
    neighbours.insert(neighbours.end(), searched.begin(), searched.end());
    neighbours.insert(neighbours.end(), includes_[i].begin(), includes_[i].end());
  }
  SourceVariant variant{std::make_unique<project::Mirror>(texts, neighbours),
                        std::vector<std::unique_ptr<ptx::Program>>(includes_.size()), kernels};
  parallel_for(includes_.size(), jobs, [&](size_t i) {
    if (std::none_of(texts.begin(), texts.end(), [&](const auto& text) { return includes_[i].contains(text.first); }))
      return;
    const Origin& origin = workload_.modules[i]->origin;
    const project::Compilation compilation = variant.mirror->reflect(*origin.compilation);
    const std::string text =
        project::compile(asserts == Asserts::Switched ? project::with_asserts_switched(compilation) : compilation,
                         project::Reuse::Never)
            .ptx;
    const ptx::Module module = ptx::parse(text, origin.path);
    for (const auto& [index, name] : module.files) {
      if (texts.contains(canonical_or_empty(name)))
        throw InputError(
            fmt::format("{} is included by its absolute path, so an edit to it cannot be tried out", name));
    }
    variant.programs[i] = std::make_unique<ptx::Program>(
        keeps_lines ? ptx::parse(variant.mirror->with_original_paths(text), origin.path) : module);
    const auto &before = workload_.modules[i]->program.kernels(), &after = variant.programs[i]->kernels();
    for (Job& job : variant.kernels) {
      if (job.origin != &origin) continue;
      // Only this thread touches the jobs of this origin.
      const auto same = std::find_if(after.begin(), after.end(),
                                     [&](const ptx::Function* other) { return is_same_kernel(*job.kernel, *other); });
      if (same == after.end() || before.size() != after.size())
        throw InputError(fmt::format("the edited {} has other kernels", origin.path));
      job.program = variant.programs[i].get();
      job.kernel = *same;
    }
  });
  std::erase(variant.programs, nullptr);
  return variant;
}

std::vector<SyncStatement> SourceView::mark_sync_statements(bool barriers, SourceEdits& edits) const {
  std::vector<std::pair<const SourceFile*, std::string_view>> definitions;
  for (const auto& file : files) {
    for (const std::string_view name : source::barrier_wrappers(file->tokens, file->outline)) {
      if (std::all_of(files.begin(), files.end(), [&](const auto& other) { return only_wraps(*other, name); }))
        definitions.emplace_back(file.get(), name);
    }
  }
  std::vector<SyncStatement> statements;
  for (size_t index = 0; index < files.size(); ++index) {
    const source::Tokens& tokens = files[index]->tokens;
    std::set<std::string_view> wrappers;
    for (const auto& definition : definitions) {
      const auto sees_it = [&](const std::set<fs::path>& unit) {
        return !unit.contains(files[index]->path) || unit.contains(definition.first->path);
      };
      if (std::all_of(includes_.begin(), includes_.end(), sees_it)) wrappers.insert(definition.second);
    }
    for (const source::Statement& statement : files[index]->outline.statements) {
      const source::TokenRange head = files[index]->outline.functions[statement.function].head;
      const auto spelling =
          barriers ? source::barrier_spelling(tokens, statement.tokens, wrappers) : source::BarrierSpelling::None;
      const std::optional<source::WaitCount> count = source::wait_count(tokens, statement.tokens);
      const auto does_more = [&](const auto& file) {
        return source::does_more_than_wait(file->tokens, file->outline, source::callee_of(tokens, statement.tokens));
      };
      if (count && std::any_of(files.begin(), files.end(), does_more)) continue;
      // A wrapper is edited where it is called.
      const bool is_in_wrapper = tokens[head.end - 1] == ")" && wrappers.contains(tokens[head.end - 3].text);
      if ((spelling == source::BarrierSpelling::None && !count) || is_in_wrapper ||
          tokens[statement.tokens.end - 1] != ";")
        continue;
      const size_t begin = tokens[statement.tokens.first].begin, end = tokens[statement.tokens.end - 1].end();
      // The semicolon is replaced, which keeps the closing mark before an insertion after it.
      edits[index].push_back(
          {begin, begin + 1, fmt::format("{{ {} {}", mark("begin", statements.size()), tokens.text()[begin])});
      edits[index].push_back({end - 1, end, fmt::format("; {} }}", mark("end", statements.size()))});
      statements.push_back({index, statement, spelling == source::BarrierSpelling::None ? count : std::nullopt,
                            spelling == source::BarrierSpelling::Group ? tokens[statement.tokens.first].line : 0});
    }
  }
  return statements;
}

void find_copies(const SourceVariant& marked, std::vector<SyncStatement>& statements) {
  for (const auto& program : marked.programs) {
    const ptx::Module& module = program->module();
    const auto begins = find_marks(*module.text, "begin"), ends = find_marks(*module.text, "end");
    std::set<const ptx::Statement*> taken;
    for (const auto& [offset, number] : begins) {
      SyncStatement& statement = statements.at(number);
      const auto end = std::find_if(std::lower_bound(ends.begin(), ends.end(), std::pair(offset, size_t{0})),
                                    ends.end(), [own = number](const auto& other) { return other.second == own; });
      const ptx::Statement* copy =
          end == ends.end() ? nullptr : only_sync(module, offset, end->first, statement.count.has_value());
      if (copy == nullptr || program->is_shared(*statement_after(module, offset).first) ||
          (statement.group_line != 0 && !calls_cooperative_groups(module, *copy, statement.group_line))) {
        statement.is_unfit = true;
        continue;
      }
      statement.copies.emplace(program.get(), copy);
      // Of a wait and the helper that it calls, the call is edited.
      statement.is_unfit |= !taken.insert(copy).second;
    }
  }
  for (SyncStatement& statement : statements) {
    if (statement.is_unfit) statement.copies.clear();
  }
}

std::string mark(std::string_view name, size_t number, std::string_view instruction) {
  return fmt::format(R"(asm volatile("/*syncprove-{} {}*/ {}"{});)", name, number, instruction,
                     instruction.empty() ? "" : R"( ::: "memory")");
}

std::vector<std::pair<size_t, size_t>> find_marks(std::string_view ptx, std::string_view name) {
  const std::string prefix = fmt::format("/*syncprove-{} ", name);
  std::vector<std::pair<size_t, size_t>> marks;
  for (size_t at = 0; (at = ptx.find(prefix, at)) != std::string_view::npos; at += prefix.size())
    marks.emplace_back(at, std::strtoul(ptx.data() + at + prefix.size(), nullptr, 10));
  return marks;
}

std::pair<const ptx::Function*, const ptx::Statement*> statement_after(const ptx::Module& module, size_t offset) {
  for (const ptx::Function& function : module.functions) {
    const auto found =
        std::partition_point(function.body.begin(), function.body.end(),
                             [&](const ptx::Statement& statement) { return statement.span.begin < offset; });
    if (found != function.body.end() && function.body_begin < offset) return {&function, &*found};
  }
  return {};
}

}  // namespace syncprove::driver
