"""What the commands are registered with."""

from cyclopts import App, Parameter

import speechmarkers

app = App(name="speechmarkers", help=speechmarkers.__doc__, default_parameter=Parameter(negative=()))
