apiVersion: v2
name: generating-chart
description: Makes its own webhook certificate, as many charts do, for the tests of moving such a chart to certkeeper
version: 1.0.0
