"""From `quote_quantity`, `close_position` and `round` to terms that fit the venue's steps.

A quantity only gets smaller. A price only gets better: lower for a buy, and higher for a sell.
"""

from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, Decimal, localcontext

from orders.entry.decisions import Decision, HeldPosition, LooseTerms, Target
from orders.errors import Invalid
from orders.models import Order
from orders.models.accounts import PRICE_LIFETIME
from orders.risk import gate
from orders.risk.exits import Exits
from orders.risk.exposure import Exposure
from orders.rules import terms as terms_rules
from orders.rules.brackets import Levels
from orders.store.journal import Journal
from venues.types import InstrumentSpec, Side, Terms, plain

_FINEST = Decimal(1).scaleb(-terms_rules.MOST_DECIMALS)


def fitted(journal: Journal, decision: Decision, made: Order | None = None) -> Decision:
    """`made` is the order that it has come to before. That stands in for the market and the
    position, which have moved since."""
    terms, options = decision.terms, decision.options
    if not options.rounds and not isinstance(terms, LooseTerms):
        return decision
    rules = journal.instruments[terms.symbol].rules
    if isinstance(terms, Target):
        exit_side = Side.reducing(terms.position)
        terms = replace(terms, position=_rounded_size(terms.position, rules))
    elif isinstance(terms, HeldPosition):
        held = Exits(Exposure(journal), terms.symbol).position(decision.strategy)
        exit_side = Side(made.side) if made else Side.reducing(held)
        if terms.quantity:
            terms = replace(terms, quantity=_rounded_size(terms.quantity, rules) or terms.quantity)
    else:
        assert isinstance(terms, LooseTerms)
        exit_side, terms = (
            terms.side.opposite,
            _fitted_order(journal, decision.strategy, terms, made),
        )
    levels = decision.levels
    if options.rounds:
        levels = Levels(
            _rounded_price(levels.stop_loss, exit_side, rules),
            _rounded_price(levels.take_profit, exit_side, rules),
        )
    return replace(decision, terms=terms, levels=levels)


def _fitted_order(journal: Journal, strategy: str, loose: LooseTerms, made: Order | None) -> Terms:
    terms, rules = loose.exactly, journal.instruments[loose.symbol].rules
    if loose.rounds:
        terms = replace(
            terms,
            price=_rounded_price(terms.price, terms.side, rules),
            stop_price=_rounded_price(terms.stop_price, terms.side, rules),
        )
    if made and (loose.quote_quantity or loose.close_position):
        return replace(terms, quantity=made.quantity)
    if loose.close_position:
        return _for_the_position(journal, strategy, terms)
    if loose.quote_quantity:
        return _worth(journal, terms, loose.quote_quantity)
    if loose.rounds:
        size = _rounded_size(terms.quantity, rules)
        smaller = terms_rules.sized(
            terms, size, rules, journal.account.capabilities_of(terms.symbol)
        )
        # With nothing left, the refusal should name the quantity that was asked for.
        return smaller if smaller.quantity else terms
    return terms


def _for_the_position(journal: Journal, strategy: str, terms: Terms) -> Terms:
    exits = Exits(Exposure(journal), terms.symbol)
    if not exits.capabilities.enforces_reduce_only:
        problem = "is only for perpetuals; give a quantity, or a target_position of 0"
        raise Invalid(problem, field="close_position")
    whole = replace(terms, quantity=exits.closable(strategy, terms.side))
    size = gate.room_to_reduce(exits.exposure, strategy, whole)
    if not (size := _rounded_size(size, journal.instruments[terms.symbol].rules)):
        problem = f"{strategy} has no {terms.symbol} left for a {terms.side} to close"
        raise Invalid(problem, field="close_position")
    return replace(terms, quantity=size)


def _worth(journal: Journal, terms: Terms, value: Decimal) -> Terms:
    instrument = journal.instruments[terms.symbol]
    rules, capabilities = instrument.rules, journal.account.capabilities_of(terms.symbol)
    price = terms.price or terms.stop_price or instrument.recent_price(journal.now)
    if not price:
        problem = f"needs a price of {terms.symbol} from the last {PRICE_LIFETIME.seconds} s"
        raise Invalid(problem, field="quote_quantity")
    terms_rules.check_size("price", price)
    with localcontext(rounding=ROUND_DOWN):
        size = value / price
    if size.adjusted() >= terms_rules.MOST_WHOLE_DIGITS:
        raise Invalid(f"is too large at a price of {plain(price)}", field="quote_quantity")
    terms = terms_rules.sized(terms, _rounded_size(size, rules), rules, capabilities)
    priced = replace(terms, price=price)
    if not terms.quantity or terms_rules.is_too_small(priced, rules, capabilities):
        comes_to = f"comes to {plain(terms.quantity)} {rules.base} at {plain(price)}"
        raise Invalid(f"{comes_to}, which is below the venue's minimum", field="quote_quantity")
    return terms


def _rounded_size(size: Decimal, rules: InstrumentSpec) -> Decimal:
    """Towards zero, also for a short position."""
    return Decimal(plain(terms_rules.rounded_down(size.quantize(_FINEST, ROUND_DOWN), rules)))


def _rounded_price(price: Decimal | None, side: Side, rules: InstrumentSpec) -> Decimal | None:
    """One that is below the first tick stays, and is refused as it is."""
    if price is None:
        return None
    tick = (rules.tick_below_one if price < 1 and rules.tick_below_one else rules.tick) or _FINEST
    rounded = price.quantize(_FINEST, ROUND_FLOOR if side == Side.BUY else ROUND_CEILING)
    if rest := rounded % tick:
        rounded += -rest if side == Side.BUY else tick - rest
    return Decimal(plain(rounded)) or price
