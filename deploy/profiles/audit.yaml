# The event stream: names every offender and changes no write. These are the chart's defaults.
mode: audit
failurePolicy: Ignore
