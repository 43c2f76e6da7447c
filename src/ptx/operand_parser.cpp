#include "ptx/operand_parser.h"

namespace syncprove::ptx {
namespace {

using Kind = Operand::Kind;

bool at_name(const Lexer& lexer) { return lexer.peek().kind == Token::Kind::Word && lexer.peek().text != "WARP_SZ"; }

Operand parse_name(Lexer& lexer, int depth) {
  if (!at_name(lexer)) lexer.fail_expected("a name");
  Operand operand{.name = lexer.take().text};
  if (lexer.peek().is('+') || lexer.peek().is('-')) operand.value = parse_constant(lexer, depth).value;
  return operand;
}

Operand parse_items(Lexer& lexer, Kind kind, char close, int depth) {
  Operand group{.kind = kind};
  if (lexer.accept(close)) return group;
  do {
    group.parts.push_back(parse_operand(lexer, depth + 1));
  } while (lexer.accept(','));
  lexer.expect(close);
  return group;
}

Operand parse_address(Lexer& lexer, int depth) {
  Operand address = at_name(lexer) ? parse_name(lexer, depth) : parse_constant(lexer, depth);
  address.kind = Kind::Address;
  while (lexer.accept(',')) address.parts.push_back(parse_operand(lexer, depth + 1));
  lexer.expect(']');
  address.is_unified = lexer.peek().is_directive("unified");
  if (address.is_unified) lexer.take();
  return address;
}

Operand parse_single(Lexer& lexer, int depth) {
  if (at_name(lexer)) {
    Operand name = parse_name(lexer, depth);
    // `array[2]` counts in elements, which only the declaration can tell; it is kept as a name with one part.
    if (lexer.accept('[')) name.parts.push_back(parse_address(lexer, depth + 1));
    return name;
  }
  if (lexer.accept('[')) return parse_address(lexer, depth);
  if (lexer.accept('{')) return parse_items(lexer, Kind::Vector, '}', depth);
  const Token first = lexer.peek();
  if (!first.is('!') && !first.is('-') && !first.is('(')) return parse_constant(lexer, depth);
  // Each of these can also start a constant.
  lexer.take();
  if (!first.is('(') && at_name(lexer)) {
    Operand name = parse_name(lexer, depth);
    (first.is('!') ? name.negated : name.has_minus) = true;
    return name;
  }
  if (first.is('(') && lexer.peek().kind != Token::Kind::Directive) {
    Operand list = parse_items(lexer, Kind::List, ')', depth);
    if (!continues_constant(lexer.peek())) return list;
  }
  lexer.rewind(first);
  return parse_constant(lexer, depth);
}

}  // namespace

Operand parse_operand(Lexer& lexer, int depth) {
  limit_nesting(lexer, depth);
  Operand first = parse_single(lexer, depth);
  if (!lexer.accept('|')) return first;
  Operand pair{.kind = Kind::Pair};
  pair.parts.push_back(std::move(first));
  pair.parts.push_back(parse_name(lexer, depth));
  return pair;
}

}  // namespace syncprove::ptx
