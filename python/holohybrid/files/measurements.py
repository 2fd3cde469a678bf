"""From the named columns of a table, in their units and with their errors, to S(T)."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats, Integers
from holohybrid.errors import InputError
from holohybrid.files.columns import PARTS, POWERS, Columns, header, name_columns
from holohybrid.files.options import Matrix, Options, read_matrix, read_pair
from holohybrid.files.tables import Table
from holohybrid.files.units import PERCENT, TEMPERATURES, Unit, read_units
from holohybrid.thermo.data import LOG_UV, EquationOfState, Errors
from holohybrid.thermo.entropy import conversions
from holohybrid.thermo.entropy.conversions import Anchor
from holohybrid.thermo.entropy.measured import Measured

ROUTES = ("s", "ep", "Ip", "eI", "p", "e", "I")  # the quantities that give S, best first
FORMULAS = {"ep": "(e + p)/T", "Ip": "(I + 4p)/T", "eI": "(4e - I)/3T"}
SLOWEST_GROWTH = 2.5  # of ln S with ln T over a whole table; a conformal theory has 3
HOT = 10  # at such T/Lambda a theory is close to its UV limit, unless Delta is close to 4
FEWEST_FREEDOMS = 1e-3  # the largest S/T³ of a table in physical units is above this


def from_arrays(arrays: tuple[ArrayLike, ...], options: Options) -> EquationOfState:
    """(T, S) or (T, S, dS), or whatever `columns` names."""
    try:
        if any(np.iscomplexobj(array) for array in arrays):
            raise InputError("the arrays are complex")
        parts = [np.asarray(array, dtype=float) for array in arrays]
    except (TypeError, ValueError) as error:
        raise InputError(f"T and S must be arrays of real numbers: {error}") from None
    if options.columns is None and len(parts) not in (2, 3):
        raise InputError(f"a tuple must be (T, S) or (T, S, dS), and this has {len(parts)} parts")
    if not parts or any(part.ndim != 1 or part.shape != parts[0].shape for part in parts):
        raise InputError("T and S must be one-dimensional, and of one length")
    values = np.column_stack(parts)
    lines, absent = np.arange(1, len(values) + 1), np.full(values.shape, np.nan)
    table = Table(values, lines, [], absent, absent > 0)
    columns = name_columns(table, options.columns or ["T", "S", "dS"][: len(parts)])
    return _Reading(table, columns, options, word="row").equation_of_state()


def from_columns(table: Table, columns: Columns, options: Options) -> EquationOfState:
    return _Reading(table, columns, options, word="line").equation_of_state()


@dataclass
class _Reading:
    table: Table
    columns: Columns
    options: Options
    word: str  # what messages call a row
    used: dict[int, str] = field(default_factory=dict)  # the columns that were read
    remarks: list[str] = field(default_factory=list)

    def equation_of_state(self) -> EquationOfState:
        route = self._route()
        T = self._measured("T")
        self._require(T.values > 0, "T must be positive", T.values)
        most = 100 if route == "s" and self.options.covariance is None else 35  # T³, or T⁸
        within = np.abs(np.log10(T.values)) <= most
        self._require(within, f"T must lie in 1e-{most} to 1e{most}", T.values)
        given = {name: self._measured(name) for name in route}
        if self.options.covariance is not None:
            given[route] = self._with_covariance(given, self.options.covariance)
        given = {name: m.times(self._scale(name, T.values)) for name, m in given.items()}
        anchor = self._anchor(route, T.values)
        rows = self._distinct(T.values, *(m.values for m in given.values()))
        S, rows = self._entropy(route, T.values, given, anchor, rows)
        self._require(S.values > 0, "the entropy must be positive", S.values, rows)
        lines = self.table.lines[rows]
        data = EquationOfState.of(T.values[rows], S.values, lines)
        data = replace(data, unit_known=self._names_a_unit(route))
        self._check_meaning(data, route)
        errors = self._errors(T[rows], S, rows)
        name = self._unit_name()
        return replace(
            data, errors=errors, unit=None if name == "Lambda" else name, reading=self._sentence()
        )

    def _route(self) -> str:
        full = {name for name in "speI" if self._find(name) is not None}
        if (i := self._find("p")) is not None and self._filled(i).size == 1:
            full.remove("p")
        routes = [route for route in ROUTES if set(route) <= full]
        if self._find("T") is None or not routes:
            raise InputError("the columns must include T, and one of s, p, e and the anomaly I")
        return routes[0]

    def _find(self, quantity: str, is_error: bool = False, part: str = "") -> int | None:
        """The position of a column. Of several in different units, the first filled one serves."""
        wanted = (quantity, is_error, part)
        found = [i for i, c in self.columns.items() if (c.quantity, c.is_error, c.part) == wanted]
        if len({self.columns[i].unit for i in found}) < len(found) and quantity in "Ts":
            names = " and ".join(self.columns[i].name for i in found)
            raise InputError(f"the header names a column twice, as {names:.80}; use --columns")
        return next((i for i in found if self._filled(i).size), found[0] if found else None)

    def _filled(self, position: int) -> Integers:
        return np.flatnonzero(~np.isnan(self.table.values[:, position]))

    def _measured(self, quantity: str, rows: Integers | None = None) -> Measured:
        """A column as it is written, with its errors in the same unit."""
        i = self._find(quantity)
        assert i is not None
        rows = np.arange(len(self.table.lines)) if rows is None else rows
        column, values, errors = self.columns[i], self.table.values[:, i], self.table.errors[:, i]
        self._require(np.isfinite(values[rows]), f"{column.name} has no finite value", None, rows)
        self.used[i] = column.name
        if (found := self._error_column(i, "")) is not None or (
            found := self._error_in_parts(i)
        ) is not None:
            errors = found
        values, errors = values[rows], errors[rows]
        if not np.nan_to_num(errors).any():
            return Measured(values)
        if quantity == "T":
            errors = np.nan_to_num(errors)
        valid = np.isfinite(errors) & (errors >= 0 if quantity == "T" else errors > 0)
        self._require(valid, f"the error of {column.name} must be positive", errors, rows)
        return Measured(values, errors)

    def _error_in_parts(self, position: int) -> Floats | None:
        """The mean of a lower and an upper error, and any others in quadrature."""
        low, high, *others = (self._error_column(position, part) for part in PARTS)
        terms, name = [term for term in others if term is not None], self.columns[position].name
        if low is not None and high is not None:
            terms.append((np.abs(low) + np.abs(high)) / 2)
            self.remarks.append(f"the lower and upper errors of {name} count as their mean")
        elif low is not None or high is not None:
            raise InputError(f"{name} needs both a lower and an upper error, or neither")
        if len(terms) > 1:
            self.remarks.append(f"the errors of {name} add in quadrature")
        return np.linalg.norm(terms, axis=0) if terms else None

    def _error_column(self, position: int, part: str) -> Floats | None:
        column = self.columns[position]
        if (j := self._find(column.quantity, is_error=True, part=part)) is None:
            return None
        error, values = self.columns[j], self.table.values[:, j]
        self.used[j] = error.name
        if error.unit == PERCENT:
            return values * np.abs(self.table.values[:, position]) * PERCENT.size
        if error.unit not in (None, column.unit) or error.factor not in (1, column.factor):
            raise InputError(f"{column.name} and its error {error.name} must have one unit")
        return values

    def _stated_unit(self, quantity: str) -> Unit | None:
        i = self._find(quantity)
        assert i is not None
        own, given = self.columns[i].unit, read_units(self.options.units).get(POWERS[quantity])
        if own and given and own != given and own.base != "T":
            raise InputError(
                f"--units {self.options.units} contradicts the column {self.columns[i].name}"
            )
        return own or given

    def _unit_name(self) -> str:
        unit = self._stated_unit("T")
        return next((name for name, known in TEMPERATURES.items() if known == unit), "Lambda")

    def _scale(self, quantity: str, T: Floats) -> Floats:
        """The factors that turn a column into a density in the unit of T."""
        i = self._find(quantity)
        assert i is not None
        column, unit, power = self.columns[i], self._stated_unit(quantity), POWERS[quantity]
        base = TEMPERATURES[self._unit_name()]
        if unit is None:
            return np.full(len(T), 1 / column.factor)
        if unit.base == "T":
            return T**power / column.factor
        if unit.base != base.base:
            need = "MeV or --units GeV" if unit.base == "MeV" else unit.base
            raise InputError(f"{column.name} needs T in a unit of the same kind: --units {need}")
        return np.full(len(T), unit.size / base.size**power / column.factor)

    def _with_covariance(self, given: dict[str, Measured], source: Matrix) -> Measured:
        if len(given) > 1:
            raise InputError(
                f"a covariance belongs to one column, and S comes from {' and '.join(given)}; "
                "choose one with --columns"
            )
        (measured,) = given.values()
        matrix = read_matrix(source, len(measured.values))
        if measured.errors is not None and (np.diag(matrix) == 1).all():
            matrix = matrix * np.outer(measured.errors, measured.errors)
            self.remarks.append("the errors are correlated as the given matrix says")
        else:
            self.remarks.append("the errors come from the given covariance matrix")
        errors = np.sqrt(np.diag(matrix))
        if measured.errors is not None and not 1 / 3 < np.median(errors / measured.errors) < 3:
            raise InputError(
                f"the covariance gives {np.median(errors / measured.errors):.2g} times the errors "
                f"of {[*self.used.values()][-1]}; it must be for that column, as it is written"
            )
        return Measured(measured.values, errors, matrix)

    def _anchor(self, route: str, T: Floats) -> Anchor | None:
        """The pressure at one temperature, if the route needs it."""
        text, i = self.options.pressure, self._find("p")
        if route not in ("e", "I") or (text is not None and i is not None):
            if text is not None:
                raise InputError("--pressure is only for a table that has e or I, and no s or p")
            return None
        if i is not None:
            rows = self._filled(i)
            P = self._measured("p", rows).times(self._scale("p", T[rows]))
            error = 0.0 if P.errors is None else P.errors[0]
            self.remarks.append(f"p is that of {self.word} {self.table.lines[rows[0]]}")
            return Anchor(T[rows[0]], P.values[0], error)
        if text is None:
            raise InputError(
                f"{'the energy density' if route == 'e' else 'the trace anomaly'} alone does not "
                "fix S: give the pressure at one temperature, in a column p or as --pressure T:P"
            )
        at, value = read_pair(text)
        scale = self._scale(route, np.array([at.value]))[0]
        self.remarks.append(f"p = {value.value:g} at T = {at.value:g}, in the unit of {route}")
        return Anchor(at.value, value.value * scale, float(np.nan_to_num(value.error)) * scale)

    def _distinct(self, *columns: Floats) -> Integers:
        """The rows, without a file's exact repeats, which would count twice in a fit."""
        rows = np.arange(len(columns[0]))
        first = np.sort(np.unique(np.column_stack(columns), axis=0, return_index=True)[1])
        if self.word == "row" or len(first) == len(rows):
            return rows
        repeats = self.table.lines[np.setdiff1d(rows, first)]
        listed = ", ".join(map(str, repeats[:5])) + (", ..." if len(repeats) > 5 else "")
        self.remarks.append(f"repeated rows count once (line{'s'[: len(repeats) - 1]} {listed})")
        return first

    def _entropy(
        self,
        route: str,
        T: Floats,
        given: dict[str, Measured],
        anchor: Anchor | None,
        rows: Integers,
    ) -> tuple[Measured, Integers]:
        given = {name: measured[rows] for name, measured in given.items()}
        if route == "s":
            return given["s"], rows
        if route in FORMULAS:
            self.remarks.append(f"S = {FORMULAS[route]}")
            if any(measured.errors is not None for measured in given.values()):
                self.remarks[-1] += ", in which the errors add linearly"
            return conversions.combine(T[rows], given), rows
        labels = [f"{self.word} {line}" for line in self.table.lines[rows]]
        derived = conversions.derive(route, T[rows], given[route], anchor, labels)
        self.remarks += derived.remarks
        return derived.S, rows[derived.rows]

    def _names_a_unit(self, route: str) -> bool:
        units = (self._stated_unit(name) for name in route)
        return self._stated_unit("T") is not None or any(u and u.base == "Lambda" for u in units)

    def _check_meaning(self, data: EquationOfState, route: str) -> None:
        """Refuse what is likely to be in other units, or to be another quantity."""
        units = [self._stated_unit(name) for name in route]
        low, high = np.argmin(data.T), np.argmax(data.S)
        rise, run = (np.log(a[high]) - np.log(a[low]) for a in (data.S, data.T))
        if None in units and data.single_valued and rise + 0.1 < SLOWEST_GROWTH * run:
            raise InputError(
                f"from {self.word} {data.lines[low]} to {self.word} {data.lines[high]}, S grows as "
                f"T^{rise / run:.2g}, and an entropy as T^3 or faster: the columns must be T, then "
                "S, or be named, as in --columns T,s/T^3; else this is no equation of state"
            )
        top = float(data.freedom.max())
        if not data.unit_known:
            like_the_paper, hot = np.log(0.5) < top < 0.2, data.T.min() > HOT
            if (hot or not like_the_paper) if any(units) else (hot and top < np.log(0.5)):
                raise InputError(
                    f"T runs from {data.T.min():.4g} to {data.T.max():.4g} with no unit: give "
                    "--units MeV, GeV or T_c, or --units Lambda for the paper's Lambda = 1"
                )
        elif (
            None in units and self._unit_name() == "MeV" and top + LOG_UV < np.log(FEWEST_FREEDOMS)
        ):
            raise InputError(
                f"S/T^3 is only {np.exp(top + LOG_UV):.2g} if the densities are in powers of MeV: "
                "give their unit, as in --units MeV,fm^-3 or --units MeV,GeV/fm^3"
            )

    def _errors(self, T: Measured, S: Measured, rows: Integers) -> Errors | None:
        if S.errors is None:
            unused = "" if T.errors is None else " for S, so those of T are not used"
            self.remarks.append(f"no errors are given{unused}")
            return None
        slope = None
        if (i := self._find("cs2")) is not None:
            j = self._find("cs2", is_error=True)
            cs2 = self.table.values[rows, i] / self.columns[i].factor
            error = self.table.errors[rows, i] if j is None else self.table.values[rows, j]
            if ((cs2 > 0) & (error > 0) & np.isfinite(cs2 + error)).all():
                measured = self._measured("cs2", rows)
                assert measured.errors is not None
                slope = measured.errors / self.columns[i].factor / cs2**2
                self.remarks.append("the errors of c_s^2 say how well the slope of S is known")
        if np.isfinite(self.table.errors[:, list(self.used)]).any():
            uneven = self.table.asymmetric[:, list(self.used)].any()
            mean = ", and a lower and an upper one count as their mean" if uneven else ""
            self.remarks.insert(0, f"errors are written beside the values{mean}")
        relative = S.times(1 / S.values)
        assert relative.errors is not None
        log_T = None if T.errors is None else T.errors / T.values
        return Errors(relative.errors, log_T, slope, relative.covariance)

    def _sentence(self) -> str:
        name = self._unit_name()
        read = ", ".join(f"{text} (column {i + 1})" for i, text in sorted(self.used.items()))
        unit = "units of Lambda = 1" if name == "Lambda" else f"{name}; results have S in {name}^3"
        names = [] if self.options.columns is not None else header(self.table)
        if ignored := [text for i, text in enumerate(names) if text and i not in self.used]:
            self.remarks.append(f"not used: {', '.join(ignored):.120}")
        start = f"Read {len(self.table.lines)} rows of {read}, with T in {unit}"
        return "; ".join([start, *self.remarks]) + "."

    def _require(
        self, valid: ArrayLike, rule: str, values: Floats | None, rows: Integers | None = None
    ) -> None:
        if (bad := np.flatnonzero(np.logical_not(valid))).size:
            line = self.table.lines[bad[0] if rows is None else rows[bad[0]]]
            value = "" if values is None else f", but is {values[bad[0]]:.4g}"
            others = f" ({len(bad)} rows fail so)" if len(bad) > 1 else ""
            raise InputError(f"{self.word} {line}: {rule}{value}{others}")
