apiVersion: v2
name: agent
version: 1.0.0
description: A chart that takes an image in each of the usual styles, and hides one from its values
